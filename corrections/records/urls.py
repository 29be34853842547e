from django.urls import path

from corrections.records.views.export import export_view

urlpatterns = [
    path("projects/<project_id>/corrections/export", export_view, name="export-corrections")
]
