"""Approve by audit: a few samples, drawn at random and judged one by one, speak for their group."""

import random
from dataclasses import asdict, dataclass, replace

from labeling.projects.access import Seat
from labeling.projects.types import Types
from labeling.review import bulk
from labeling.review.census import Census
from labeling.review.groups import Group
from labeling.review.models import Audit, BulkApproval, Decision, Origin, Sample, State
from weaksup.errors import WeaksupError
from weaksup.metrics import wilson_interval

SIZES = (20, 50, 100, 200)
# The rest of a larger audit is not looked up sample by sample until it is approved.
LOOKED_UP = 2_000


@dataclass(frozen=True)
class Finding:
    """`unjudged` still wait. A drawn sample that left the queue in any other way counts for nothing."""

    right: list[Sample]
    wrong: list[Sample]
    unjudged: int

    @property
    def judged(self) -> int:
        return len(self.right) + len(self.wrong)

    @property
    def precision(self) -> float | None:
        return len(self.right) / self.judged if self.judged else None

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(len(self.right), self.judged)

    @property
    def is_complete(self) -> bool:
        """Only then is it fair: the samples that people put off are the hard ones."""
        return bool(self.judged) and not self.unjudged


def start(seat: Seat, group: Group, *, size: int) -> Audit:
    ids = list(group.samples(seat.types).values_list("pk", flat=True))
    if not ids or group.state != State.PENDING or group.origin == Origin.BLIND:
        raise WeaksupError("There is no pending sample in this group to audit.")
    random.shuffle(ids)
    return seat.project.audits.create(
        user=seat.user, group=asdict(group), population=len(ids), drawn=ids[:size], undrawn=sorted(ids[size:])
    )


def finding(audit: Audit, types: Types) -> Finding:
    """A sample was right if it was approved as proposed."""
    drawn = Sample.objects.filter(pk__in=audit.drawn).select_related("in_force").order_by("pk")
    right: list[Sample] = []
    wrong: list[Sample] = []
    for sample in drawn:
        if verdict := sample.in_force:
            approves = verdict.action in (Decision.Action.APPROVE, Decision.Action.EDIT)
            as_proposed = types.spans(verdict.spans) == types.spans(sample.proposal)
            (right if approves and as_proposed and sample.state != State.DISPUTED else wrong).append(sample)
    return Finding(right, wrong, sum(sample.is_undecided for sample in drawn))


def rest(audit: Audit, types: Types) -> tuple[int, bool]:
    """How many of the undrawn samples are still pending, and whether that is exact or only the most there can be."""
    undrawn = audit.population - len(audit.drawn)
    if undrawn <= LOOKED_UP:
        return Sample.objects.filter(state=State.PENDING, pk__in=audit.undrawn).count(), True
    group = Group(**audit.group)
    # A merge of types since then has renamed the group's pattern.
    said, wanted = (types.by_id[pk].pk if pk in types.by_id else pk for pk in (group.said, group.wanted))
    return min(undrawn, Census(replace(group, said=said, wanted=wanted), types).ceiling), False


def approve_rest(seat: Seat, audit: Audit) -> int:
    if not finding(audit, seat.types).is_complete:
        raise WeaksupError("Judge all the drawn samples first.")
    return bulk.approve(
        BulkApproval(project=seat.project, user=seat.user, group=audit.group, audit=audit), audit.undrawn
    )
