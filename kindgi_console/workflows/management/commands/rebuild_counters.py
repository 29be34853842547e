from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError

from kindgi_console.access.models import Project
from kindgi_console.core.formatting import format_count
from kindgi_console.workflows.counters import rebuild_counters


class Command(BaseCommand):
    help = "Recompute the correction, queue and agreement counters from the rows that they count."

    def handle(self, **_: Any) -> None:
        try:
            for project in Project.objects.order_by("slug"):
                repaired = format_count(rebuild_counters(project.id), "counter")
                self.stdout.write(f"{project.slug}: {repaired} repaired")
        except DatabaseError as error:
            raise CommandError(
                f"The rebuild failed: {error}. Set KINDGI_DATA_DIR or DATABASE_URL to the server's "
                "value. After a restore or an upgrade, start the server once to migrate."
            ) from None
