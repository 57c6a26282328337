from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from labeling.projects.models import EntityType, Project


class CandidateState(models.TextChoices):
    PENDING = "pending", _("Waiting")
    ACCEPTED = "accepted", _("Accepted")
    REJECTED = "rejected", _("Rejected")


class CandidateOrigin(models.TextChoices):
    TEXT = "text", _("text")
    CLICKS = "clicks", _("clicks")


class Candidate(models.Model):
    """A candidate is a mined phrase. It is kept after a decision, so that the phrase is never proposed again."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="candidates", db_index=False)
    text = models.TextField()
    key = models.BigIntegerField()
    type = models.ForeignKey(EntityType, models.SET_NULL, null=True, related_name="+")
    score = models.FloatField()
    frequency = models.PositiveBigIntegerField()
    usages = models.JSONField(default=list, help_text="Each as [text, start, end].")
    origin = models.CharField(max_length=10, choices=CandidateOrigin)
    source = models.TextField(blank=True, help_text="The file's name; empty for the project's own queries.")
    state = models.CharField(max_length=10, choices=CandidateState, default=CandidateState.PENDING)
    decided_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    decided_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_candidate_a_phrase")]
        indexes = [models.Index(fields=["project", "state", "-score", "key", "type"], name="candidate_rank")]

    @property
    def examples(self) -> list[tuple[str, str, str]]:
        return [(text[:start], text[start:end], text[end:]) for text, start, end in self.usages]


class ClickedPhrase(models.Model):
    """This row is a phrase of the latest click log, with the features of `weaksup.mining.clicks.ClickPhrase`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="clicked_phrases")
    text = models.TextField()
    clicks = models.FloatField()
    fill = models.FloatField()
    fields = models.JSONField()
    usages = models.JSONField()
    source = models.TextField()
