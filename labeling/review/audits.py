"""Approve by audit: a few samples, drawn at random and judged one by one, speak for their group."""

import random
from dataclasses import asdict, dataclass, replace

from labeling.projects.access import ProjectAccess
from labeling.projects.types import ProjectTypes
from labeling.review import bulk
from labeling.review.facets import FacetCounts
from labeling.review.groups import SampleGroup
from labeling.review.models import Audit, BulkApproval, Decision, Origin, Sample, SampleState
from weaksup.errors import WeaksupError
from weaksup.metrics import wilson_interval

SIZES = (20, 50, 100, 200)
# The rest of a larger audit is not looked up sample by sample until it is approved.
LOOKED_UP = 2_000


@dataclass(frozen=True)
class AuditResult:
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


def start(access: ProjectAccess, group: SampleGroup, *, size: int) -> Audit:
    ids = list(group.samples(access.types).values_list("pk", flat=True))
    if not ids or group.state != SampleState.PENDING or group.origin == Origin.BLIND:
        raise WeaksupError("There is no pending sample in this group to audit.")
    random.shuffle(ids)
    return access.project.audits.create(
        user=access.user, group=asdict(group), population=len(ids), drawn=ids[:size], undrawn=sorted(ids[size:])
    )


def audit_result(audit: Audit, types: ProjectTypes) -> AuditResult:
    """A sample was right if it was approved as proposed."""
    drawn = Sample.objects.filter(pk__in=audit.drawn).select_related("current_decision").order_by("pk")
    right: list[Sample] = []
    wrong: list[Sample] = []
    for sample in drawn:
        if decision := sample.current_decision:
            approves = decision.action in (Decision.Action.APPROVE, Decision.Action.EDIT)
            as_proposed = types.from_stored(decision.spans) == types.from_stored(sample.proposal)
            (right if approves and as_proposed and sample.state != SampleState.DISPUTED else wrong).append(sample)
    return AuditResult(right, wrong, sum(sample.is_undecided for sample in drawn))


def rest(audit: Audit, types: ProjectTypes) -> tuple[int, bool]:
    """How many of the undrawn samples are still pending, and whether that is exact or only the most there can be."""
    undrawn = audit.population - len(audit.drawn)
    if undrawn <= LOOKED_UP:
        return Sample.objects.filter(state=SampleState.PENDING, pk__in=audit.undrawn).count(), True
    group = SampleGroup(**audit.group)
    # A merge of types since then has renamed the group's pattern.
    predicted_type, target_type = (
        types.by_id[pk].pk if pk in types.by_id else pk for pk in (group.predicted_type, group.target_type)
    )
    return min(
        undrawn, FacetCounts(replace(group, predicted_type=predicted_type, target_type=target_type), types).ceiling
    ), False


def approve_rest(access: ProjectAccess, audit: Audit) -> int:
    if not audit_result(audit, access.types).is_complete:
        raise WeaksupError("Judge all the drawn samples first.")
    return bulk.approve(
        BulkApproval(project=access.project, user=access.user, group=audit.group, audit=audit), audit.undrawn
    )
