"""This module lists what happened to a sample, and to the earlier samples of its text."""

from dataclasses import dataclass
from datetime import datetime

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from labeling.projects.access import ProjectAccess
from labeling.projects.types import StoredSpans
from labeling.review.models import BulkMember, Decision, Origin, Sample, SampleState

Action = Decision.Action


@dataclass(frozen=True)
class Event:
    at: datetime
    kind: str
    label: str
    by: User | str | None
    spans: StoredSpans | None = None
    comment: str = ""


def _hides_other_opinions(access: ProjectAccess, sample: Sample) -> bool:
    may_be_doubled = sample.state == SampleState.PENDING and access.project.double_annotation_percent
    if sample.state == SampleState.SECOND or may_be_doubled:
        return True
    # An annotator could still change their opinion by undoing it.
    return sample.state in (SampleState.DISPUTED, SampleState.FLAGGED) and not access.is_reviewer


def history(access: ProjectAccess, sample: Sample) -> list[Event]:
    """Return the events, oldest first. While opinions are being gathered, each person sees only their own."""
    samples = access.project.samples.filter(key=sample.key, origin=sample.origin, pk__lte=sample.pk)
    made = _("Drawn at random")
    if sample.origin == Origin.GOLD:  # the earlier samples would show the old labels
        samples, made = samples.filter(pk=sample.pk), _("Sent to be labelled again")
    events = [
        Event(row.created_at, "made", _("Proposed"), str(row.version), row.proposal)
        if row.version
        else Event(row.created_at, "made", made, None)
        for row in samples.select_related("version")
    ]
    decisions = Decision.objects.filter(sample__in=samples).select_related("user").order_by("pk")
    if _hides_other_opinions(access, sample):
        decisions = decisions.filter(user=access.user)
    for decision in decisions:
        spans = decision.spans if decision.action in (Action.APPROVE, Action.EDIT) else None
        label = decision.get_action_display()
        events.append(Event(decision.created_at, decision.action, label, decision.user, spans, decision.comment))
    for member in BulkMember.objects.filter(sample__in=samples).select_related("bulk__user"):
        bulk = member.bulk
        events.append(Event(bulk.created_at, "approve", _("Approved in bulk"), bulk.user))
        if bulk.undone_at:
            events.append(Event(bulk.undone_at, "undo", _("Bulk approval undone"), None))
    return sorted(events, key=lambda event: event.at)
