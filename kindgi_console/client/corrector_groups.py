"""`kindgi.corrector_groups`."""

from collections.abc import Mapping
from typing import Any, Literal, Unpack

from kindgi_console.client.transport import Listing, Resource
from kindgi_console.client.wire import Clear, Id, Paging, validate_field_names
from kindgi_console.shapes.groups import CorrectorGroup, RemovedGroup


class Filters(Paging, total=False):
    scope_kind: Literal["tenant", "project", "agent"] | None
    project_id: Id | None
    agent_id: str | None


class CorrectorGroups(Resource):
    def create(
        self,
        *,
        scope: Mapping[str, Any],
        name: str,
        weight: float,
        description: str | None = None,
        assertable_by: Mapping[str, Any] | None = None,
    ) -> CorrectorGroup:
        """`scope` is like `{"kind": "project", "projectId": ...}`."""
        body = {"weight": weight, "description": description, "assertable_by": assertable_by}
        return self._post("corrector-groups", scope=scope, name=name, **body)

    def list(self, **filters: Unpack[Filters]) -> Listing[CorrectorGroup]:
        return self._list("corrector-groups", **validate_field_names(filters, Filters))

    def get(self, group_id: Id) -> CorrectorGroup:
        return self._get("corrector-groups", group_id)

    def update(
        self,
        group_id: Id,
        *,
        weight: float | None = None,
        description: str | None = None,
        assertable_by: Mapping[str, Any] | Clear | None = None,
    ) -> CorrectorGroup:
        """`assertable_by` replaces the restriction whole, and `CLEAR` lifts it."""
        body = {"weight": weight, "description": description, "assertable_by": assertable_by}
        return self._patch("corrector-groups", group_id, **body)

    def remove(self, group_id: Id) -> RemovedGroup:
        return self._post("corrector-groups", group_id, "unregister")
