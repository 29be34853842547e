from datetime import timedelta

from django.apps import AppConfig


class AccessConfig(AppConfig):
    name = "kindgi_console.access"

    def ready(self) -> None:
        from kindgi_console.access.idempotency import delete_expired_responses
        from kindgi_console.core import jobs

        jobs.register_handler(
            "access.forget-answers", delete_expired_responses, interval=timedelta(minutes=10)
        )
