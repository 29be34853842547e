import pytest

from tests.expert_queue.queue_calls import QueueClient
from tests.support.actors import assert_ok


@pytest.fixture
def queue(project, expert):
    return QueueClient(project, expert)


@pytest.fixture
def make_group(project, admin):
    def create_group(name="expert", weight=3, scope=None, **restriction):
        scope = scope or {"kind": "project", "projectId": str(project.id)}
        body = {"scope": scope, "name": name, "weight": weight}
        body |= {"assertableBy": restriction} if restriction else {}
        return assert_ok(admin.post("/v1/corrector-groups", body), 201)["id"]

    return create_group


@pytest.fixture
def senior_reviewer(make_user):
    return make_user("corrector", "Senior", reviewer_role="senior")
