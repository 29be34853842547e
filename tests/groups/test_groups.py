import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from corrections.groups.eligibility import get_ineligibility_reason
from corrections.groups.models import CorrectorGroup
from tests.support.actors import TENANT_ID, assert_error, assert_ok

GROUPS = "/v1/corrector-groups"


@pytest.fixture
def scopes(project):
    in_project = {"kind": "project", "projectId": str(project.id)}
    return [{"kind": "tenant"}, in_project, {**in_project, "kind": "agent", "agentId": "refunds"}]


def build_group_body(scope, **fields):
    return {"scope": scope, "name": "expert", "weight": 3, **fields}


def test_a_name_is_unique_among_the_live_groups_of_one_scope(admin, scopes):
    for scope in scopes:
        group = assert_ok(admin.post(GROUPS, build_group_body(scope)), 201)
        assert group == {
            **build_group_body(scope),
            "id": group["id"],
            "tenantId": str(TENANT_ID),
            "createdAt": group["createdAt"],
            "updatedAt": group["createdAt"],
        }
        assert_error(admin.post(GROUPS, build_group_body(scope)), 409, "corrector-group-name-taken")
        assert_ok(admin.post(f"{GROUPS}/{group['id']}/unregister"))
        assert_ok(admin.post(GROUPS, build_group_body(scope)), 201)


def test_the_list_gives_one_exact_scope(admin, viewer, non_member, scopes, other_project):
    elsewhere = {"kind": "project", "projectId": str(other_project.id)}
    for scope in [*scopes, elsewhere]:
        assert_ok(admin.post(GROUPS, build_group_body(scope)), 201)
    for scope in scopes:
        query = {("scopeKind" if key == "kind" else key): value for key, value in scope.items()}
        assert [group["scope"] for group in assert_ok(viewer.get(GROUPS, **query))["data"]] == [
            scope
        ]
    assert len(assert_ok(viewer.get(GROUPS))["data"]) == 3
    assert assert_ok(non_member.get(GROUPS))["data"] == []


@pytest.mark.parametrize(
    "query",
    [{"scopeKind": "org"}, {"scopeKind": "project"}, {"projectId": "x"}, {"agentId": "refunds"}],
)
def test_an_incomplete_scope_filter_is_refused(admin, query):
    assert_error(admin.get(GROUPS, **query), 400, "scope-invalid")


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"weight": -1}, "weight"),
        ({"weight": "3"}, "weight"),
        ({"weight": True}, "weight"),
        ({"weight": 10**400}, "weight"),
        ({"name": " "}, "name"),
        ({"name": "x" * 101}, "name"),
        ({"scope": {"kind": "project"}}, "scope.projectId"),
        ({"scope": {"kind": "tenant", "agentId": "a"}}, "scope.agentId"),
        ({"assertableBy": {}}, "assertableBy"),
        ({"assertableBy": {"minReviewRole": "senior"}}, "assertableBy.minReviewRole"),
        ({"assertableBy": {"principalIds": []}}, "assertableBy.principalIds"),
        ({"assertableBy": {"principalIds": ["a"] * 101}}, "assertableBy.principalIds"),
        ({"assertableBy": {"principalKinds": ["user"], "principalCount": 2}}, "assertableBy"),
        ({"assertableBy": None}, "assertableBy"),
    ],
)
def test_a_bad_group_names_its_field_and_stores_nothing(admin, fields, named):
    error = assert_error(
        admin.post(GROUPS, build_group_body({"kind": "tenant"}) | fields), 400, "bad-input"
    )
    assert error["message"].startswith(f"{named}: ")
    assert not CorrectorGroup.objects.exists()


def test_a_group_of_an_unknown_project_is_not_found(admin):
    scope = {"kind": "project", "projectId": str(uuid.uuid4())}
    assert_error(admin.post(GROUPS, build_group_body(scope)), 404, "project-not-found")


def test_only_the_scopes_admins_see_whom_a_group_names(admin, make_user, expert, scopes):
    project_admin, named = make_user("admin"), str(expert.user.id)
    restriction = {"principalIds": [named.upper(), named, "ci"]}
    shared, own = (
        assert_ok(admin.post(GROUPS, build_group_body(scope, assertableBy=restriction)), 201)
        for scope in scopes[:2]
    )
    whole = {"principalIds": [named, "ci"], "principalCount": 2}

    def get_restriction(actor, group):
        return assert_ok(actor.get(f"{GROUPS}/{group['id']}"))["assertableBy"]

    assert get_restriction(admin, shared) == get_restriction(project_admin, own) == whole
    assert (
        get_restriction(project_admin, shared)
        == get_restriction(expert, own)
        == {"principalCount": 2}
    )
    assert (
        get_ineligibility_reason(
            CorrectorGroup.objects.get(id=own["id"]).assertable_by, expert.caller
        )
        == ""
    )
    assert assert_ok(admin.patch(f"{GROUPS}/{own['id']}", {"assertableBy": whole})) == own


def test_a_change_keeps_what_it_leaves_out_and_null_lifts_the_restriction(admin, scopes):
    restriction = {"minReviewerRole": "senior"}
    group = assert_ok(
        admin.post(
            GROUPS, build_group_body(scopes[1], assertableBy=restriction, description="Desk")
        ),
        201,
    )
    path = f"{GROUPS}/{group['id']}"
    changed = assert_ok(admin.patch(path, {"weight": 0.5}))
    assert changed == group | {"weight": 0.5, "updatedAt": changed["updatedAt"]}
    replaced = assert_ok(admin.patch(path, {"assertableBy": {"principalKinds": ["user"]}}))
    assert replaced["assertableBy"] == {"principalKinds": ["user"]}
    lifted = assert_ok(admin.patch(path, {"assertableBy": None, "description": ""}))
    assert not {"assertableBy", "description"} & lifted.keys()
    assert_error(admin.patch(path, {"name": "other"}), 400, "bad-input")
    assert len(assert_ok(admin.get("/v1/audit", kind="corrector-group-changed"))["data"]) == 3


def test_a_removed_group_stays_readable_by_id_only(admin, scopes):
    group_id = assert_ok(admin.post(GROUPS, build_group_body(scopes[1])), 201)["id"]
    path = f"{GROUPS}/{group_id}"
    assert assert_ok(admin.post(f"{path}/unregister")) == {
        "correctorGroupId": group_id,
        "unregistered": True,
    }
    assert assert_ok(admin.get(path))["unregisteredAt"]
    assert assert_ok(admin.get(GROUPS))["data"] == []
    for response in (
        admin.post(f"{path}/unregister"),
        admin.patch(path, {}),
        admin.get(f"{GROUPS}/x"),
    ):
        assert_error(response, 404, "corrector-group-not-found")
    kinds = [event["kind"] for event in assert_ok(admin.get("/v1/audit"))["data"]]
    assert kinds == ["corrector-group-removed", "corrector-group-created"]


def test_one_name_asked_for_at_once_is_given_once(server, admin, scopes):
    headers = {"Authorization": f"Bearer {admin.secret}"}
    with (
        httpx.Client(base_url=server, headers=headers, timeout=30) as api,
        ThreadPoolExecutor(6) as pool,
    ):
        answers = pool.map(
            lambda _: api.post(GROUPS, json=build_group_body(scopes[0])).status_code, range(6)
        )
        assert sorted(answers) == [201] + [409] * 5
