from datetime import timedelta

from django.apps import AppConfig


class TracesConfig(AppConfig):
    name = "kindgi_console.runs.traces"

    def ready(self) -> None:
        from kindgi_console.core import jobs
        from kindgi_console.runs.traces.tasks import delete_expired_spans

        jobs.register_handler(
            "traces.clear", delete_expired_spans, long_running=True, interval=timedelta(hours=1)
        )
