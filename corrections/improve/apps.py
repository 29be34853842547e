from datetime import timedelta

from django.apps import AppConfig


class ImproveConfig(AppConfig):
    name = "corrections.improve"

    def ready(self) -> None:
        from corrections.improve.services.improve_runs import IMPROVE_JOB
        from corrections.improve.services.schedules import fire_due_schedules
        from corrections.improve.tasks import fail_improve_run, process_improve_run
        from kindgi_console.core import jobs

        # One attempt: a second would pay for the whole search again.
        jobs.register_handler(
            IMPROVE_JOB,
            process_improve_run,
            dedicated_thread=True,
            attempts=1,
            on_failure=fail_improve_run,
        )
        jobs.register_handler(
            "improve.schedules", fire_due_schedules, interval=timedelta(seconds=20)
        )
