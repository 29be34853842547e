from django.apps import AppConfig


class TestSetConfig(AppConfig):
    name = "corrections.test_set"

    def ready(self) -> None:
        from corrections.test_set import tasks
        from corrections.test_set.services import releases
        from corrections.test_set.services.test_runs import TEST_RUN_JOB
        from kindgi_console.core import jobs
        from kindgi_console.runs.ingest.latest import LATEST_MOVED_JOB

        jobs.register_handler(
            TEST_RUN_JOB,
            tasks.process_test_run,
            dedicated_thread=True,
            on_failure=tasks.fail_test_run,
        )
        jobs.register_handler(
            tasks.MODEL_JOB,
            tasks.process_model_batch,
            dedicated_thread=True,
            on_failure=tasks.fail_test_run,
        )
        jobs.register_handler(LATEST_MOVED_JOB, releases.apply_latest_version)
        jobs.register_handler(
            "test-set.expire", tasks.expire_test_runs, interval=tasks.EXPIRY_INTERVAL
        )
        jobs.register_handler(tasks.CHECK_PENDING_JOB, tasks.fail_stalled_test_run)
