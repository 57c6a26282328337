from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from labeling.corpus.models import DictionaryEntry, Query
from labeling.projects.models import EntityType, Project
from labeling.registry.models import ModelVersion


class SampleState(models.TextChoices):
    PENDING = "pending", _("Pending")
    SECOND = "second", _("Awaiting a second opinion")
    CHECK = "check", _("Awaiting a reviewer")
    DISPUTED = "disputed", _("Disputed")
    FLAGGED = "flagged", _("Flagged")
    APPROVED = "approved", _("Approved")
    REJECTED = "rejected", _("Rejected")
    SUPERSEDED = "superseded", _("Superseded")
    RETIRED = "retired", _("Retired")


class Origin(models.TextChoices):
    ENTRY = "entry", _("Entries")
    QUERY = "query", _("Queries")
    # Drawn at random and labelled without a proposal, for dev and test.
    BLIND = "blind", _("Blind")
    # A gold query that goes back to a person. Its strategy says why: `NEW_TYPE` or `SUSPECT`.
    GOLD = "gold", _("Label again")


NEW_TYPE, SUSPECT = "new type", "suspect"
# No model labelled these, so they are never approved in bulk.
WITHOUT_MODEL = (Origin.BLIND, Origin.GOLD)
FOR_ANYONE = (SampleState.SECOND, SampleState.PENDING)
FOR_REVIEWERS = (SampleState.CHECK, SampleState.DISPUTED, SampleState.FLAGGED)
OPEN = (SampleState.PENDING, SampleState.SECOND, *FOR_REVIEWERS)
CURRENT = (*OPEN, SampleState.APPROVED, SampleState.REJECTED)
# No person has decided on these individually.
UNDECIDED = models.Q(state=SampleState.PENDING) | models.Q(state=SampleState.APPROVED, bulk__isnull=False)
NO_TYPE = 0
# The prefix of the token of a flag that was set by unticking a sample on the Samples page.
PAGE_TOKEN = "page-"


def unheld() -> models.Q:
    return models.Q(held_until=None) | models.Q(held_until__lt=timezone.now())


class Sample(models.Model):
    """A sample is a machine-made labelling. Review changes its state and `spans`, but never its proposal."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="samples", db_index=False)
    version = models.ForeignKey(ModelVersion, models.RESTRICT, null=True, related_name="+", db_index=False)
    origin = models.CharField(max_length=5, choices=Origin, default=Origin.ENTRY)
    # A sample outlives the rows that it refers to, as a record of what was decided.
    entry = models.ForeignKey(
        DictionaryEntry, models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False
    )
    gold = models.ForeignKey(Query, models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False)
    text = models.TextField()
    folded = models.TextField()
    key = models.BigIntegerField()
    frequency = models.PositiveBigIntegerField(default=1)
    strategy = models.CharField(max_length=10)
    prediction = models.JSONField()
    proposal = models.JSONField()
    log_ratio = models.FloatField(
        null=True, help_text="Empty for a type that the model does not know. For a query: its log probability."
    )
    rivals = models.JSONField(help_text="[spans, log ratio] for each, best first.")
    findings = models.JSONField(default=list, help_text="For a query: [source, confidence] for each proposed span.")
    predicted_type = models.BigIntegerField(default=NO_TYPE, help_text="The type that the correction displaced.")
    target_type = models.BigIntegerField(default=NO_TYPE, help_text="The entry's type; a query's least sure span's.")
    old_spans = models.JSONField(null=True, help_text="For gold that is labelled again: the labels that it had.")
    rank = models.FloatField(default=0, help_text="The queue starts with the lowest.")
    created_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=10, choices=SampleState, default=SampleState.PENDING)
    spans = models.JSONField()
    current_decision = models.ForeignKey(
        "Decision", models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False
    )
    bulk = models.ForeignKey("BulkApproval", models.RESTRICT, null=True, related_name="samples")
    held_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", db_index=False)
    held_until = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["project", "state", "origin", "rank", "id"], name="sample_queue"),
            models.Index(
                fields=["project", "state", "origin", "predicted_type", "target_type", "id", "log_ratio"],
                name="sample_pattern",
            ),
            models.Index(fields=["project", "key"], name="sample_key"),
            models.Index(fields=["project", "state", "origin", "id"], name="sample_order"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "key", "origin"],
                condition=models.Q(state__in=CURRENT) & ~models.Q(origin=Origin.GOLD),
                name="one_current_sample_a_text",
            ),
            # One text can be several gold rows: in other spellings, or in other splits.
            models.UniqueConstraint(
                fields=["gold"],
                condition=models.Q(state__in=CURRENT, origin=Origin.GOLD),
                name="one_current_sample_a_gold_query",
            ),
        ]

    def __str__(self) -> str:
        return self.text

    @property
    def is_held(self) -> bool:
        return self.held_until is not None and self.held_until > timezone.now()

    @property
    def is_suspect(self) -> bool:
        return self.origin == Origin.GOLD and self.strategy == SUSPECT

    @property
    def is_undecided(self) -> bool:
        return self.state == SampleState.PENDING or (self.state == SampleState.APPROVED and self.bulk_id is not None)


class NewTypeMatch(models.Model):
    """This is a match, in a sample's gold query, of an entry whose type was added after the query was labelled."""

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="new_type_matches")
    type = models.ForeignKey(EntityType, models.CASCADE, related_name="+")
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    key = models.BigIntegerField(help_text="The entry's key.")


class SampleTally(models.Model):
    """A tally counts the samples with these values. Triggers maintain it: see `labeling.common.tallies`."""

    project_id = models.BigIntegerField()
    state = models.CharField(max_length=10)
    origin = models.CharField(max_length=5)
    predicted_type = models.BigIntegerField()
    target_type = models.BigIntegerField()
    bar = models.SmallIntegerField(help_text="Of the histogram of ratios, from 0.")
    in_bulk = models.BooleanField()
    count = models.BigIntegerField()


class Decision(models.Model):
    """Decisions are append-only, undos included. Those not undone chain back from the sample's `current_decision`."""

    class Action(models.TextChoices):
        APPROVE = "approve", _("Approved")
        EDIT = "edit", _("Edited")
        REJECT = "reject", _("Rejected")
        FLAG = "flag", _("Flagged")
        FIX = "fix", _("Fixed the entry")
        UNDO = "undo", _("Undone")

    project = models.ForeignKey(Project, models.CASCADE, related_name="decisions", db_index=False)
    sample = models.ForeignKey(Sample, models.CASCADE, related_name="decisions", db_index=False)
    token = models.CharField(max_length=50, help_text="Chosen by the sender, so that a repeat is recognised.")
    previous = models.ForeignKey(
        "self", models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False
    )
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    action = models.CharField(max_length=10, choices=Action)
    spans = models.JSONField()
    comment = models.TextField(blank=True)
    basis = models.CharField(max_length=10, choices=SampleState, help_text="The state that it answered.")
    state = models.CharField(max_length=10, choices=SampleState, help_text="The state that it left.")
    seconds = models.FloatField(null=True, help_text="How long the sample was on the screen.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["project", "id"], name="decision_project")]
        constraints = [models.UniqueConstraint(fields=["sample", "token"], name="one_decision_a_token")]


class Skip(models.Model):
    """A skip moves a sample to the back of one person's queue."""

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="+", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    skipped_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sample", "user"], name="one_skip_a_person")]


class Audit(models.Model):
    """An audit is a random draw from a group of pending samples, reviewed to estimate the precision of the rest."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="audits")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    group = models.JSONField()
    population = models.PositiveBigIntegerField()
    drawn = models.JSONField(help_text="Ids of samples.")
    undrawn = models.JSONField(help_text="Ids of the others that could have been drawn, which alone it speaks for.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]


class BulkApproval(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="bulk_approvals")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    group = models.JSONField(null=True, help_text="Empty for a page of the grid.")
    audit = models.ForeignKey(Audit, models.RESTRICT, null=True, related_name="bulk_approvals")
    count = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    undone_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]


class BulkMember(models.Model):
    """This row records a bulk approval in a sample's history. Unlike `Sample.bulk`, it survives an undo."""

    bulk = models.ForeignKey(BulkApproval, models.CASCADE, related_name="+", db_index=False)
    sample = models.ForeignKey(Sample, models.CASCADE, related_name="+")
