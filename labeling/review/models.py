from django.conf import settings
from django.db import models
from django.utils import timezone

from labeling.corpus.models import DictionaryEntry, Query
from labeling.projects.models import Project
from labeling.registry.models import ModelVersion


class State(models.TextChoices):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    SUPERSEDED = "superseded"
    RETIRED = "retired"


class Origin(models.TextChoices):
    ENTRY = "entry"
    QUERY = "query"
    # Drawn at random and labelled from nothing, for dev and test.
    BLIND = "blind"


MACHINE_MADE = (Origin.QUERY, Origin.ENTRY)
CURRENT = (State.PENDING, State.APPROVED, State.REJECTED)
# No person has judged these one by one.
UNDECIDED = models.Q(state=State.PENDING) | models.Q(state=State.APPROVED, bulk__isnull=False)


def unheld() -> models.Q:
    return models.Q(held_until=None) | models.Q(held_until__lt=timezone.now())


class BulkApproval(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="bulk_approvals")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    min_ratio = models.FloatField()
    count = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    undone_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]


class Sample(models.Model):
    """A machine-made labelling. Review changes its state and `spans`; what the machine said stays as it was."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="samples", db_index=False)
    version = models.ForeignKey(ModelVersion, models.RESTRICT, null=True, related_name="+", db_index=False)
    origin = models.CharField(max_length=5, choices=Origin, default=Origin.ENTRY)
    # A sample outlives the rows that it names, as a record of what was decided.
    entry = models.ForeignKey(
        DictionaryEntry, models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False
    )
    gold = models.ForeignKey(Query, models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False)
    text = models.TextField()
    frequency = models.PositiveBigIntegerField(default=1)
    key = models.BigIntegerField()
    strategy = models.CharField(max_length=10)
    prediction = models.JSONField()
    proposal = models.JSONField()
    log_ratio = models.FloatField(null=True, help_text="Empty for a type that the model does not know.")
    rivals = models.JSONField(help_text="[spans, log ratio] for each, best first.")
    findings = models.JSONField(default=list, help_text="For a query: [source, confidence] for each proposed span.")
    rank = models.FloatField(default=0, help_text="The queue starts with the lowest.")
    created_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    spans = models.JSONField()
    revision = models.PositiveIntegerField(default=0, help_text="How many decisions it has had.")
    bulk = models.ForeignKey(BulkApproval, models.RESTRICT, null=True, related_name="samples")
    held_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    held_until = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["project", "state", "id"], name="sample_state"),
            models.Index(
                fields=["project", "origin", "rank", "id"], condition=models.Q(state="pending"), name="sample_queue"
            ),
            models.Index(fields=["project", "key"], name="sample_key"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "key", "origin"],
                condition=models.Q(state__in=CURRENT),
                name="one_current_sample_a_text",
            )
        ]

    def __str__(self) -> str:
        return self.text

    @property
    def is_held(self) -> bool:
        return self.held_until is not None and self.held_until > timezone.now()

    @property
    def is_undecided(self) -> bool:
        return self.state == State.PENDING or (self.state == State.APPROVED and self.bulk_id is not None)


class Decision(models.Model):
    """Append-only: an undo is a decision too."""

    class Action(models.TextChoices):
        APPROVE = "approve", "Approved"
        EDIT = "edit", "Edited"
        REJECT = "reject", "Rejected"
        UNDO = "undo", "Undone"

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="decisions", db_index=False)
    revision = models.PositiveIntegerField(help_text="The sample's revision that this made.")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    action = models.CharField(max_length=10, choices=Action)
    spans = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sample", "revision"], name="one_decision_a_revision")]


class Skip(models.Model):
    """Puts a sample at the back of one person's queue."""

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="+", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    skipped_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sample", "user"], name="one_skip_a_person")]
