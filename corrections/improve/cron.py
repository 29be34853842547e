"""Cron expression validation and fire times, in UTC."""

from datetime import datetime

from kindgi_console.core import clock


def get_next_fire_time(expression: str) -> datetime | None:
    from cronsim import CronSim  # Only a server with a schedule needs it.

    return next(CronSim(expression, clock.now()), None)


def validate_cron_expression(expression: str) -> str:
    from cronsim import CronSim, CronSimError

    fields = expression.split()
    if len(fields) != 5:
        raise ValueError("Use five fields (minute, hour, day, month, weekday), such as 0 3 * * *.")
    try:
        minutes = CronSim(expression, clock.now()).minutes
    except CronSimError as error:
        raise ValueError(f"This is not a cron expression: {str(error).lower()}.") from None
    if len(minutes) > 1:
        raise ValueError("A schedule fires at most hourly. Name one minute, as in 0 * * * *.")
    if get_next_fire_time(expression) is None:
        raise ValueError("This expression matches no date.")
    return " ".join(fields)
