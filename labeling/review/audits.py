"""An audit estimates a group's precision from a few random samples that are reviewed one by one."""

import random
from dataclasses import asdict, dataclass, replace

from labeling.projects.access import ProjectAccess
from labeling.projects.types import ProjectTypes
from labeling.review import bulk
from labeling.review.facets import FacetCounts
from labeling.review.groups import SampleGroup
from labeling.review.models import Audit, BulkApproval, Decision, Sample, SampleState
from weaksup.errors import WeaksupError
from weaksup.metrics import wilson_interval

SIZES = (20, 50, 100, 200)
# With more undrawn samples than this, the pending ones are estimated from the tallies instead of counted.
MAX_EXACT_COUNT = 2_000


@dataclass(frozen=True)
class AuditResult:
    """A result splits the drawn samples. `unjudged` ones still wait; any that left the queue undecided is ignored."""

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
        """Return whether all were judged. A partial result is biased, because people put off the hard samples."""
        return bool(self.judged) and not self.unjudged


def start(access: ProjectAccess, group: SampleGroup, *, size: int) -> Audit:
    ids = list(group.samples(access.types).values_list("pk", flat=True))
    if not ids or not group.is_approvable:
        raise WeaksupError("There is no pending sample in this group to audit.")
    random.shuffle(ids)
    return access.project.audits.create(
        user=access.user, group=asdict(group), population=len(ids), drawn=ids[:size], undrawn=sorted(ids[size:])
    )


def audit_result(audit: Audit, types: ProjectTypes) -> AuditResult:
    """Sort the drawn samples into right and wrong. A sample is right if it was approved as proposed."""
    drawn = Sample.objects.filter(pk__in=audit.drawn).select_related("current_decision").order_by("pk")
    right: list[Sample] = []
    wrong: list[Sample] = []
    for sample in drawn:
        if decision := sample.current_decision:
            approves = decision.action in (Decision.Action.APPROVE, Decision.Action.EDIT)
            as_proposed = types.from_stored(decision.spans) == types.from_stored(sample.proposal)
            (right if approves and as_proposed and sample.state != SampleState.DISPUTED else wrong).append(sample)
    return AuditResult(right, wrong, sum(sample.is_undecided for sample in drawn))


def count_remaining(audit: Audit, types: ProjectTypes) -> tuple[int, bool]:
    """Return how many undrawn samples are still pending, and whether that is exact or only an upper bound."""
    undrawn = audit.population - len(audit.drawn)
    if undrawn <= MAX_EXACT_COUNT:
        return Sample.objects.filter(state=SampleState.PENDING, pk__in=audit.undrawn).count(), True
    group = SampleGroup(**audit.group)
    # Types may have been merged since the audit began.
    stored_ids = group.predicted_type, group.target_type
    predicted_type, target_type = (types.by_id[pk].pk if pk in types.by_id else pk for pk in stored_ids)
    facets = FacetCounts(replace(group, predicted_type=predicted_type, target_type=target_type), types)
    return min(undrawn, facets.max_size), False


def approve_rest(access: ProjectAccess, audit: Audit) -> int:
    if not audit_result(audit, access.types).is_complete:
        raise WeaksupError("Judge all the drawn samples first.")
    approval = BulkApproval(project=access.project, user=access.user, group=audit.group, audit=audit)
    return bulk.approve(approval, audit.undrawn)
