from django.urls import path

from corrections.groups.views import group_create_view, group_update_view

_GROUPS_PATH = "projects/<project_id>/corrector-groups"
urlpatterns = [
    path(f"{_GROUPS_PATH}/new", group_create_view, name="new-corrector-group"),
    path(f"{_GROUPS_PATH}/<group_id>", group_update_view, name="corrector-group"),
]
