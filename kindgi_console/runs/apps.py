from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "kindgi_console.runs"

    def ready(self) -> None:
        from kindgi_console.runs.tasks import register_jobs

        register_jobs()
