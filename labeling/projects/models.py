from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.utils.translation import gettext_lazy as _

from weaksup.spans import MAX_LABEL_LENGTH

COLOURS = {
    "blue": _("blue"),
    "orange": _("orange"),
    "green": _("green"),
    "pink": _("pink"),
    "violet": _("violet"),
    "teal": _("teal"),
    "amber": _("amber"),
    "red": _("red"),
    "sky": _("sky"),
    "lime": _("lime"),
    "plum": _("plum"),
    "slate": _("slate"),
}


class NotDeletedManager(models.Manager):
    def get_queryset(self) -> Any:
        return super().get_queryset().filter(is_deleted=False)


class Project(models.Model):
    name = models.CharField(max_length=100, unique=True)
    dictionary_revision = models.PositiveBigIntegerField(default=0, editable=False)
    guidelines = models.TextField(blank=True)
    needs_second_approval = models.BooleanField(default=False, help_text="A reviewer checks what annotators approve.")
    double_annotation_percent = models.PositiveSmallIntegerField(
        default=0, help_text="Of samples, which two people label blind."
    )
    created_at = models.DateTimeField(auto_now_add=True)
    is_deleted = models.BooleanField(default=False, editable=False, help_text="Its rows are yet to be cleared.")

    seen_fields = ("name", "guidelines", "needs_second_approval", "double_annotation_percent")

    objects = NotDeletedManager()
    with_deleted = models.Manager()  # noqa: DJ012

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def folder(self) -> str:
        """Return the name of the project's folder in Django's storage."""
        return f"projects/{self.pk}"

    @property
    def live_types(self) -> "models.QuerySet[EntityType]":
        return self.types.filter(staged=False, merged_into=None)

    def dictionary_changed(self) -> None:
        """Bump the revision, which invalidates the matchers and scores that were built from the entries and rules."""
        Project.objects.filter(pk=self.pk).update(dictionary_revision=models.F("dictionary_revision") + 1)

    def current_dictionary_revision(self) -> int:
        return Project.objects.values_list("dictionary_revision", flat=True).get(pk=self.pk)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Open a transaction that holds this project's row lock. SQLite runs one write transaction at a time anyway."""
        with transaction.atomic():
            Project.objects.select_for_update(no_key=True).get(pk=self.pk)
            yield


class EntityType(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="types")
    name = models.CharField(max_length=MAX_LABEL_LENGTH)
    colour = models.CharField(max_length=10, choices=COLOURS)
    description = models.TextField(blank=True, default="", help_text="What it means, for an LLM's prompt.")
    staged = models.BooleanField(default=False, help_text="Brought by a load that is not yet visible.")
    merged_into = models.ForeignKey(
        "self", models.CASCADE, null=True, related_name="+", help_text="What samples and models mean by this id now."
    )

    seen_fields = ("name", "colour", "description")

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "name"], condition=models.Q(merged_into=None), name="one_type_a_name"
            )
        ]

    def __str__(self) -> str:
        return self.name


class Role(models.IntegerChoices):
    """Each role can do all that the ones before it can."""

    ANNOTATOR = 1, _("Annotator")
    REVIEWER = 2, _("Reviewer")
    MANAGER = 3, _("Manager")


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role)

    seen_fields = ("role",)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_membership_a_project")]

    def __str__(self) -> str:
        return f"{self.user} in {self.project}"


class AccessLink(models.Model):
    """An access link works once. Only its token's hash is stored."""

    class Purpose(models.TextChoices):
        FIRST_ACCOUNT = "first"
        INVITATION = "invitation"
        PASSWORD_RESET = "reset"

    token_hash = models.CharField(max_length=64, unique=True)
    purpose = models.CharField(max_length=10, choices=Purpose)
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
    role = models.PositiveSmallIntegerField(choices=Role, null=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    expires_at = models.DateTimeField()
