"""`kindgi.test_sets` and `kindgi.test_runs`."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from kindgi_console.client.transport import Listing, Resource
from kindgi_console.client.wire import (
    Id,
    Paging,
    build_path,
    serialize_fields,
    validate_field_names,
)
from kindgi_console.shapes import test_set as shapes


class TestRunOptions(TypedDict, total=False):
    runner: shapes.Runner | None
    repetitions: int | None
    k: int | None
    group_weights: shapes.GroupWeights | None
    case_ids: Sequence[Id] | None


class Filters(Paging, total=False):
    project_id: Id | None
    agent_id: str | None
    flow_id: str | None
    version: str | None
    status: shapes.TestRunStatus | None


class TestSets(Resource):
    """`get` finds one; the other methods take what it returns."""

    def get(
        self,
        agent_id: str | None = None,
        *,
        flow_id: str | None = None,
        project_id: Id | None = None,
    ) -> shapes.TestSet:
        if (agent_id is None) == (flow_id is None):
            raise TypeError("give agent_id or flow_id")
        path = _get_path_segments(serialize_fields(agent_id=agent_id, flow_id=flow_id))
        return self._get(*path, project_id=project_id)

    def cases(
        self, test_set: shapes.TestSet, *, limit: int | None = None, cursor: str | None = None
    ) -> Listing[shapes.Case]:
        path = *_get_path_segments(test_set), "cases"
        return self._list(*path, project_id=test_set["projectId"], limit=limit, cursor=cursor)

    def retire(self, test_set: shapes.TestSet, case_id: Id, reason: str) -> shapes.Case:
        path = build_path(*_get_path_segments(test_set), "cases", case_id, "retire")
        query = {"projectId": test_set["projectId"]}
        return self._api.call("POST", path, {"reason": reason}, query)

    def start(
        self, test_set: shapes.TestSet, version: str, **options: Unpack[TestRunOptions]
    ) -> str:
        """Freeze the cases for a test run of this version, and return its id.

        With `case_ids`, the test run is partial and has only those cases.
        """
        return self.create_test_run(test_set, version, **options)["testRunId"]

    def create_test_run(
        self,
        test_set: shapes.TestSet,
        version: str,
        *,
        required_case_ids: Sequence[Id] | None = None,
        **options: Unpack[TestRunOptions],
    ) -> shapes.StartedTestRun:
        """`start` with the whole response, which has the current ids of `required_case_ids`."""
        kind, subject_id = _get_subject(test_set)
        body = validate_field_names(options, TestRunOptions)
        body |= {"required_case_ids": required_case_ids}
        body[f"{kind}_ref"] = {f"{kind}Id": subject_id, "version": version}
        return self._post("test-sets", test_set["testSetId"], "runs", **body)


def _get_subject(test_set: Mapping[str, Any]) -> tuple[str, str]:
    kind = "agent" if "agentId" in test_set else "flow"
    return kind, test_set[f"{kind}Id"]


def _get_path_segments(test_set: Mapping[str, Any]) -> tuple[str, ...]:
    kind, subject_id = _get_subject(test_set)
    return f"{kind}s", subject_id, "test-set"


class TestRuns(Resource):
    def list(self, **filters: Unpack[Filters]) -> Listing[shapes.TestRun]:
        return self._list_in_project("test-runs", **validate_field_names(filters, Filters))

    def get(self, test_run_id: Id) -> shapes.TestRun:
        return self._get("test-runs", test_run_id)

    def cases(self, test_run_id: Id) -> Listing[shapes.CaseToRun]:
        """What to run. A case has an entry for each marked turn, and one for its other parts."""
        return self._list("test-runs", test_run_id, "cases", limit=100)

    def post_results(
        self, test_run_id: Id, results: Sequence[Mapping[str, Any]]
    ) -> shapes.Progress:
        """Each is `{"caseId", "turn"?, "repetition"?, "messages"?, "output"?, "runId"?, "error"?}`.

        `turn` is that of the entry in `cases`, if it has one.
        """
        return self._post("test-runs", test_run_id, "results", results=results)

    def mark(
        self,
        test_run_id: Id,
        case_id: Id,
        verdict: Literal["right", "wrong"],
        *,
        part: Literal["answer", "decisions", "items"] | None = None,
        repetition: int | None = None,
        turn: int | None = None,
    ) -> shapes.TestRun:
        return self._post(
            "test-runs",
            test_run_id,
            "marks",
            case_id=case_id,
            verdict=verdict,
            part=part,
            repetition=repetition,
            turn=turn,
        )

    def cancel(self, test_run_id: Id) -> shapes.TestRun:
        return self._post("test-runs", test_run_id, "cancel")

    def compare(self, before: Id, after: Id) -> shapes.Comparison:
        return self._get("test-runs", after, "compare", with_=before)
