from corrections.groups.models import CorrectorGroup
from tests.support.route_table import OTHER_PROJECT_TOKEN, RouteRow

GROUPS, DIALOGS = "/v1/corrector-groups", "/projects/{project}/corrector-groups"
FORM = {"name": "expert", "weight": "3"}


def create_groups(project, member):
    return {
        "group": CorrectorGroup.objects.create(project=project, name="desk", weight=2).id,
        "shared": CorrectorGroup.objects.create(name="leads", weight=3).id,
    }


def build_group_body(**scope):
    return {"scope": scope, "name": "expert", "weight": 3}


ROWS = [
    RouteRow(f"GET {GROUPS}", "non-member", app=True),
    RouteRow(f"GET {GROUPS}?scopeKind=project&projectId={{project}}", "viewer"),
    RouteRow(f"POST {GROUPS}", "workspace admin", 201, build_group_body(kind="tenant")),
    RouteRow(
        f"POST {GROUPS}",
        "project admin",
        201,
        build_group_body(kind="project", projectId="{project}"),
    ),
    RouteRow(
        f"POST {GROUPS}",
        "project admin",
        201,
        build_group_body(kind="agent", projectId="{project}", agentId="a"),
    ),
    *(
        row
        # The workspace's group applies to every project, so any project's readers see it.
        for path, admin, read, change in (
            (GROUPS + "/{group}", "project admin", {}, {}),
            (
                GROUPS + "/{shared}",
                "workspace admin",
                {OTHER_PROJECT_TOKEN: 200},
                {OTHER_PROJECT_TOKEN: 403},
            ),
        )
        for row in (
            RouteRow(f"GET {path}", "viewer", make=create_groups, hidden=True, exceptions=read),
            RouteRow(
                f"PATCH {path}",
                admin,
                200,
                {"weight": 1},
                create_groups,
                hidden=True,
                exceptions=change,
            ),
            RouteRow(
                f"POST {path}/unregister", admin, make=create_groups, hidden=True, exceptions=change
            ),
        )
    ),
    RouteRow(f"GET {DIALOGS}/new", "project admin"),
    RouteRow(f"POST {DIALOGS}/new", "project admin", 302, {"scope": "project", **FORM}),
    RouteRow(f"POST {DIALOGS}/new", "workspace admin", 302, {"scope": "tenant", **FORM}),
    *(
        row
        for group, admin in (("{group}", "project admin"), ("{shared}", "workspace admin"))
        for path in (f"{DIALOGS}/{group}", f"{DIALOGS}/{group}/remove")
        for row in (
            RouteRow(f"GET {path}", admin, make=create_groups),
            RouteRow(f"POST {path}", admin, 302, FORM, create_groups),
        )
    ),
]
