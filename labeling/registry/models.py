import math
from collections.abc import Mapping
from pathlib import PurePath

from django.db import models

from labeling.common.translation import MessageField, translate
from labeling.jobs.models import Job
from labeling.projects.models import NotDeletedManager, Project
from labeling.projects.types import ProjectTypes
from weaksup.messages import Message
from weaksup.taggers.design import Design

SEED_RECIPE = "seed"
STUDENT_RECIPE = "distill"
COMPARE_RECIPE = "compare"


class ModelVersion(models.Model):
    """A version is written once. Its folder holds the weights and a manifest of its training data."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    parent = models.ForeignKey("self", models.RESTRICT, null=True, related_name="+", help_text="Its seed model.")
    recipe = models.CharField(max_length=20)
    settings = models.JSONField(help_text="The tagger, encoder and layers.")
    random_seed = models.BigIntegerField()
    folder = models.CharField(max_length=100)
    type_ids = models.JSONField(help_text="The type behind each of the model's labels, in the model's order.")
    trained_on = models.JSONField(help_text="How many examples of each source.")
    uses_dictionary = models.BooleanField(default=False, help_text="Whether it fuses with today's dictionary.")
    stages = models.JSONField(default=list)
    seconds_per_character = models.FloatField(help_text="Of prediction, as measured when it was made.")
    precision = models.CharField(max_length=10, default="float32", help_text="The fastest that passed the check.")
    size = models.PositiveBigIntegerField(default=0, help_text="Of its files, in bytes.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    baseline = models.ForeignKey("self", models.RESTRICT, null=True, related_name="+", help_text="Active at the time.")
    promoted = models.BooleanField()
    evaluated = models.BooleanField()
    verdict = MessageField(help_text="Why it took over or was held back.")
    checksums = models.JSONField(default=dict, help_text="Each file's CRC-32. Empty for a version from release 0.1.")
    is_deleted = models.BooleanField(default=False, help_text="Only its manifest is left.")

    objects = NotDeletedManager()
    with_deleted = models.Manager()  # noqa: DJ012

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_version_a_number")]

    def __str__(self) -> str:
        return f"v{self.number}"

    @property
    def seed_model(self) -> "ModelVersion":
        return self.parent or self

    @property
    def is_student(self) -> bool:
        """Return whether it was distilled, in which case `baseline` is its teacher."""
        return self.recipe == STUDENT_RECIPE

    @property
    def is_comparison(self) -> bool:
        return self.recipe == COMPARE_RECIPE

    def damaged_file(self, found: Mapping[str, int]) -> str | None:
        """Return the name of a file that is missing or has changed, given the checksums of those that are there."""
        if self.design.spec.weights_file not in found:
            return self.design.spec.weights_file
        return next((name for name, checksum in self.checksums.items() if found.get(name) != checksum), None)

    @property
    def is_augmented(self) -> bool:
        return bool(self.trained_on.get("generated"))

    @property
    def megabytes(self) -> int:
        return math.ceil(self.size / 10**6)

    @property
    def design(self) -> Design:
        return Design(**self.settings)

    @property
    def design_name(self) -> str:
        """Return the tagger's name with its encoder and options."""
        design = self.design
        options = {name: value for name, value in design.options.items() if name != "layers"}
        parts = [
            name if value is True else f"no {name}" if value is False else PurePath(value).name
            for name, value in options.items()
        ]
        encoder = [self.encoder_name] if "layers" in design.spec.options else []
        if self.is_augmented:
            parts.append(translate(Message("extra generated queries")))
        return ", ".join([design.tagger, *encoder, *parts])

    def labels(self, types: ProjectTypes) -> list[str]:
        return list(map(types.name, self.type_ids))

    @property
    def encoder_name(self) -> str:
        """Return the encoder's name without its publisher or parent folders."""
        name: str = self.settings["encoder"].rstrip("/").rpartition("/")[2]
        layers = self.settings.get("layers")
        return translate(Message("{encoder}, {layers} layers", encoder=name, layers=layers)) if layers else name


class Deployment(models.Model):
    """A deployment names the versions in use. The active one corrects, teaches and, unless one is pinned, serves."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    active = models.ForeignKey(ModelVersion, models.RESTRICT, related_name="+")
    pinned = models.ForeignKey(ModelVersion, models.RESTRICT, null=True, related_name="+")
    better_seed = models.ForeignKey(
        ModelVersion,
        models.RESTRICT,
        null=True,
        related_name="+",
        help_text="A seed model that beat the active version's.",
    )

    @property
    def serving(self) -> ModelVersion:
        return self.pinned or self.active

    @property
    def seed(self) -> ModelVersion:
        """Return the seed model that the next fine-tune starts from."""
        return self.better_seed or self.active.seed_model


class Evaluation(models.Model):
    class Subject(models.TextChoices):
        DEV = "dev"
        TEST = "test"
        UNSEEN = "unseen"

    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="evaluations")
    subject = models.CharField(max_length=10, choices=Subject)
    data_state = models.CharField(max_length=64, help_text="A hash of the data that was scored.")
    scores = models.JSONField()
    predictions = models.JSONField(default=dict, help_text="On dev only: each text's spans and confidence.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["version", "subject", "data_state"], name="one_evaluation_a_data_state")
        ]
