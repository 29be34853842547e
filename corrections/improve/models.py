from django.db import models

from corrections.records.models import Correction
from corrections.test_set.models import UNFINISHED_STATUSES, GroupWeights, Outcome, Status, TestRun
from kindgi_console.access.models import Project
from kindgi_console.core.fields import PaginatedModel
from kindgi_console.runs.models import Agent, AgentVersion


class AgentScopedModel(PaginatedModel):
    project = models.ForeignKey(Project, models.CASCADE)
    agent = models.ForeignKey(Agent, models.CASCADE, db_index=False)

    class Meta:
        abstract = True


class ImproveRun(AgentScopedModel):
    """One search for better instructions than those of `version`."""

    class Stage(models.TextChoices):
        WAITING = "waiting"
        SEARCHING = "searching"
        PROVING = "proving"
        ENDED = "ended"

    class SearchOutcome(models.TextChoices):
        SUGGESTED = "suggested"
        NOTHING_BETTER = "nothing-better"
        CAPPED = "capped"

    version = models.CharField(max_length=200)
    group_weights = models.CharField(max_length=12, choices=GroupWeights)
    started_by = models.CharField(max_length=120)
    # Not a foreign key: a schedule's cost still counts after it is deleted and recreated.
    schedule_id = models.UUIDField(null=True)

    max_candidates = models.PositiveIntegerField()
    max_cost_usd = models.FloatField()
    max_model_calls = models.PositiveIntegerField(null=True)
    # USD per million tokens, as of the start. Null if no prices are configured.
    input_price = models.FloatField(null=True)
    output_price = models.FloatField(null=True)

    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    stage = models.CharField(max_length=10, choices=Stage, default=Stage.WAITING)
    candidates = models.PositiveIntegerField(default=0)
    replays = models.PositiveIntegerField(default=0)
    model_calls = models.PositiveIntegerField(default=0)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)

    case_count = models.PositiveIntegerField()
    taken_count = models.PositiveIntegerField()
    set_aside_count = models.PositiveIntegerField()
    outcome = models.CharField(max_length=16, choices=SearchOutcome, default="")
    reason = models.TextField(default="")
    completed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["agent"],
                condition=models.Q(status__in=UNFINISHED_STATUSES),
                name="one_improve_run",
            )
        ]
        indexes = [models.Index(fields=["agent", "created_at", "row"])]

    @property
    def is_unfinished(self) -> bool:
        return self.status in UNFINISHED_STATUSES

    @property
    def link(self) -> str:
        return f"ir-{self.id}"

    @property
    def cost_usd(self) -> float | None:
        if self.input_price is None or self.output_price is None:
            return None
        return (self.input_tokens * self.input_price + self.output_tokens * self.output_price) / 1e6


class ImproveCase(models.Model):
    improve_run = models.ForeignKey(ImproveRun, models.CASCADE, related_name="cases")
    correction = models.ForeignKey(Correction, models.CASCADE, related_name="+")
    # Copied from the correction. It is the sort key of every list of cases.
    created_at = models.DateTimeField()
    # True if the run holds this correction in order to fix it.
    taken = models.BooleanField()
    set_aside = models.BooleanField()
    # Outcomes, once a candidate has been through the proof.
    before = models.CharField(max_length=10, choices=Outcome, default="")
    after = models.CharField(max_length=10, choices=Outcome, default="")


class SuggestedChange(AgentScopedModel):
    """Its instructions are those of `version`, and its proof is `test_run`."""

    class Status(models.TextChoices):
        OPEN = "open"
        PINNED = "pinned"
        WITHDRAWN = "withdrawn"

    improve_run = models.OneToOneField(ImproveRun, models.CASCADE, related_name="suggestion")
    version = models.OneToOneField(AgentVersion, models.CASCADE)
    test_run = models.ForeignKey(TestRun, models.CASCADE, related_name="+")
    # Empty after a privacy erasure, which also sets `erased`.
    base_instructions = models.TextField()
    erased = models.BooleanField(default=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    decided_by = models.CharField(max_length=120, default="")
    decided_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["agent", "created_at", "row"])]

    @property
    def link(self) -> str:
        return f"sc-{self.id}"

    @property
    def is_replaced(self) -> bool:
        """It was pinned, and the project now runs another version."""
        return (
            self.status == self.Status.PINNED and self.agent.running_version != self.version.version
        )


class Schedule(AgentScopedModel):
    class Source(models.TextChoices):
        EXPERTS = "experts"
        EVERYONE = "everyone"

    cron_expression = models.CharField(max_length=200)
    corrections = models.PositiveIntegerField(default=5)
    source = models.CharField(max_length=10, choices=Source, default=Source.EXPERTS)
    run_cap_usd = models.FloatField(default=5)
    month_cap_usd = models.FloatField(default=20)
    created_by = models.CharField(max_length=120)
    # Null while it is paused.
    next_fire_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent"], name="one_schedule")]


class Fire(PaginatedModel):
    """One execution of a schedule, which started `improve_run` or was skipped for `reason`."""

    schedule = models.ForeignKey(Schedule, models.CASCADE, db_index=False, related_name="fires")
    # Null for a manual fire.
    due_at = models.DateTimeField(null=True)
    improve_run = models.ForeignKey(ImproveRun, models.CASCADE, null=True, related_name="+")
    reason = models.TextField(default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["schedule", "due_at"], name="one_fire")]
        indexes = [models.Index(fields=["schedule", "created_at", "row"])]
