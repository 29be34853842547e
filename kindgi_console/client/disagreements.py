"""`kindgi.disagreements`."""

from typing import Literal

from kindgi_console.client.transport import Listing, Resource
from kindgi_console.client.wire import Id
from kindgi_console.shapes.agreement import Disagreement
from kindgi_console.shapes.corrections import Verdict


class Disagreements(Resource):
    def list(
        self,
        project_id: Id,
        *,
        state: Literal["open", "ruled"] | None = None,
        run_id: Id | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Listing[Disagreement]:
        query = {"state": state, "run_id": run_id, "limit": limit, "cursor": cursor}
        return self._list("projects", project_id, "disagreements", **query)

    def rule(
        self, disagreement_id: Id, *, verdict: Verdict, reason: str | None = None
    ) -> Disagreement:
        return self._post("disagreements", disagreement_id, "rule", verdict=verdict, reason=reason)
