from typing import Self

from django.conf import settings
from django.db import models
from django.db.models.expressions import RawSQL
from django.utils.translation import gettext_lazy as _

from labeling.common.translation import MessageField
from labeling.jobs.models import Job
from labeling.projects.models import EntityType, Project
from weaksup.sources import BUILT_IN
from weaksup.splits import folded_key
from weaksup.tokens import fold


class Split(models.TextChoices):
    TRAIN = "train", _("train")
    DEV = "dev", _("dev")
    TEST = "test", _("test")
    RAW = "raw", _("raw")


class LoadKind(models.TextChoices):
    """A load's kind says what its file holds."""

    GOLD = "gold", _("Labelled queries, split for you")
    TRAIN = "train", _("Labelled queries for training")
    DEV = "dev", _("Labelled queries for dev")
    TEST = "test", _("Labelled queries for test")
    DICTIONARY = "dictionary", _("Dictionary entries")
    QUERIES = "queries", _("Raw queries")
    PROPOSALS = "proposals", _("Another tool’s labels, as proposals")


GOLD_SPLITS = (Split.TRAIN, Split.DEV, Split.TEST)
GOLD_KINDS = (LoadKind.GOLD, LoadKind.TRAIN, LoadKind.DEV, LoadKind.TEST)


def splits_of(kind: str) -> tuple[str, ...]:
    return GOLD_SPLITS if kind == LoadKind.GOLD else (Split.RAW,) if kind == LoadKind.QUERIES else (kind,)


class LabelSource(models.Model):
    """A label source proposes spans under its name: the model, the dictionary, the rules, an LLM or a file."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="sources", db_index=False)
    name = models.CharField(max_length=200)
    is_enabled = models.BooleanField(default=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_source_a_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_built_in(self) -> bool:
        return self.name in BUILT_IN


class Load(models.Model):
    """A load holds one file's rows. It never changes a row: it adds rows, and marks the ones that they replace.

    So its state alone decides which rows are visible, and one small update publishes or undoes it.
    """

    class State(models.TextChoices):
        STAGING = "staging"
        VISIBLE = "visible"
        UNDONE = "undone"

    project = models.ForeignKey(Project, models.CASCADE, related_name="loads")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    kind = models.CharField(max_length=10, choices=LoadKind)
    source = models.ForeignKey(LabelSource, models.CASCADE, null=True, related_name="loads")
    file_name = models.TextField()
    checksum = models.CharField(max_length=64, blank=True)
    repeats = models.ForeignKey(
        "self", models.SET_NULL, null=True, related_name="+", help_text="The load of an earlier copy of the same log."
    )
    state = models.CharField(max_length=10, choices=State, default=State.STAGING)
    new_type_ids = models.JSONField(default=list)
    summary = MessageField(blank=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(fields=["project"], condition=models.Q(state="staging"), name="one_load_at_a_time")
        ]

    def __str__(self) -> str:
        return self.file_name

    @property
    def rows(self) -> "type[Query] | type[DictionaryEntry] | type[Proposal]":
        if self.kind == LoadKind.PROPOSALS:
            return Proposal
        return DictionaryEntry if self.kind == LoadKind.DICTIONARY else Query

    @property
    def family(self) -> tuple[str, int | None]:
        """Return the load's family. Loads of one family can replace each other's rows."""
        return LoadKind.GOLD if self.kind in GOLD_KINDS else self.kind, self.source_id


def hidden_loads(project: Project) -> RawSQL:
    """Select the ids of hidden loads. It is raw SQL, as Django takes 1 ms to nest a query and a page needs many."""
    return RawSQL("SELECT id FROM corpus_load WHERE project_id = %s AND state != 'visible'", [project.pk])


class LoadedRowQuerySet(models.QuerySet):
    def visible(self, project: Project) -> Self:
        hidden = hidden_loads(project)
        not_replaced = models.Q(replaced_by=None) | models.Q(replaced_by__in=hidden)
        return self.filter(not_replaced, project=project).exclude(load__in=hidden)


class LoadedRow(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    text = models.TextField()
    folded = models.TextField()
    key = models.BigIntegerField(help_text="A stable hash of the folded text.")
    frequency = models.PositiveBigIntegerField(default=1)
    load = models.ForeignKey(
        Load, models.CASCADE, null=True, related_name="+", help_text="Empty once a person edits it."
    )
    replaced_by = models.ForeignKey(Load, models.CASCADE, null=True, related_name="+", db_index=False)

    objects = LoadedRowQuerySet.as_manager()

    class Meta:
        abstract = True
        indexes = [
            models.Index(fields=["project", "key"], name="%(class)s_key"),
            models.Index(
                fields=["replaced_by"], condition=models.Q(replaced_by__isnull=False), name="%(class)s_replaced"
            ),
        ]

    def __str__(self) -> str:
        return self.text


def text_fields(text: str) -> dict:
    folded = fold(text)
    return {"text": text, "folded": folded, "key": folded_key(folded)}


class DrawOrder(models.Func):
    """This orders queries for the blind draw, lowest first: some pseudo-random digits of a query's key, divided
    by its frequency. So each is as likely to be drawn as it is frequent (sequential Poisson sampling, Ohlsson 1998).
    """

    # The key's last digits choose the split and who labels it, and its first ones the held-out entries. The numbers
    # are literals because SQLite cannot match an expression with parameters to an index.
    template = "((%(expressions)s))"
    arg_joiner = " / 600000 & 1073741823) * 1.0 / ("
    output_field = models.FloatField()

    def __init__(self, key: str = "key", frequency: str = "frequency") -> None:
        super().__init__(key, frequency)


class Query(LoadedRow):
    # Its other indexes begin with the project, and one more would slow every load.
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    split = models.CharField(max_length=5, choices=Split)
    spans = models.JSONField(default=list)
    newest_type_id = models.BigIntegerField(
        null=True, help_text="For gold: the highest type id when it was labelled, so higher ones came later."
    )

    seen_fields = ("spans", "split")

    class Meta(LoadedRow.Meta):
        verbose_name_plural = "queries"
        indexes = [
            *LoadedRow.Meta.indexes,
            models.Index(fields=["project", "split", "id"], name="query_split"),
            models.Index(
                "project", "split", DrawOrder(), condition=models.Q(split="raw", frequency__gt=0), name="query_lot"
            ),
        ]


class DictionaryEntry(LoadedRow):
    type = models.ForeignKey(EntityType, models.RESTRICT, related_name="+")
    attributes = models.JSONField(default=dict)
    corrected_with = models.CharField(
        max_length=30, blank=True, help_text="The version and strategy that last read it."
    )

    seen_fields = ("text", "type_id", "frequency")

    class Meta(LoadedRow.Meta):
        verbose_name_plural = "dictionary entries"

    @property
    def attribute_pairs(self) -> list[tuple[str, object]]:
        """Return the attributes as pairs, since in a template an attribute named "items" would hide `dict.items`."""
        return list(self.attributes.items())


class Proposal(LoadedRow):
    """A proposal is one source's spans for a text. It is never gold."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    source = models.ForeignKey(LabelSource, models.CASCADE, related_name="proposals")
    spans = models.JSONField(null=True, help_text="Empty if an LLM's answer could not be aligned to the text.")
    prompt = models.CharField(max_length=16, blank=True, help_text="A digest of the prompt that an LLM answered.")


class LoadedTally(models.Model):
    """A tally counts the rows with these values, where 0 means null. See `labeling.common.tallies` for its triggers."""

    project_id = models.BigIntegerField()
    load_id = models.BigIntegerField()
    replaced_by_id = models.BigIntegerField()
    count = models.BigIntegerField()

    class Meta:
        abstract = True


class QueryTally(LoadedTally):
    split = models.CharField(max_length=5)


class EntryTally(LoadedTally):
    type_id = models.BigIntegerField()
    corrected_with = models.CharField(max_length=30)
    is_unseen = models.BooleanField()


class PatternRule(models.Model):
    """Pattern rules apply in the order of their ids, after all other tagging."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="rules")
    pattern = models.TextField()
    type = models.ForeignKey(EntityType, models.RESTRICT, related_name="+")

    seen_fields = ("pattern", "type_id")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.pattern


class DocumentField(models.Model):
    """This maps a field of the searched documents to the type of the names in it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="document_fields", db_index=False)
    name = models.TextField()
    type = models.ForeignKey(EntityType, models.SET_NULL, null=True, related_name="+")

    seen_fields = ("name", "type_id")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_field_a_name")]


class Discard(models.Model):
    """A discard records an entry or gold query that a user deleted or changed, so that no later load brings it back."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="discards")
    text = models.TextField()
    type = models.ForeignKey(EntityType, models.CASCADE, null=True, related_name="+")
    type_name = models.TextField(blank=True, default="", help_text="In place of a type that has been deleted.")
    split = models.CharField(max_length=5, choices=Split, blank=True)


class Upload(models.Model):
    """An upload is a file that waits, with its preview, for a user to load or discard it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads")
    kind = models.CharField(max_length=10, choices=LoadKind)
    name = models.TextField()
    file = models.CharField(max_length=100, help_text="Its name in the storage.")
    options = models.JSONField(default=dict)
    preview = models.JSONField(null=True, help_text="What it holds, read with those options; empty until it is read.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name
