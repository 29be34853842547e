import pytest


@pytest.fixture
def second_expert(make_user):
    return make_user("corrector", "Second expert")


@pytest.fixture
def senior_reviewer(make_user):
    return make_user("editor", "Senior", reviewer_role="senior")
