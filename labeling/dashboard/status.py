"""This module works out a project's progress and suggests the next step."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import F

from labeling.common.tallies import total
from labeling.corpus import counts
from labeling.corpus.counts import has_any
from labeling.corpus.models import GOLD_SPLITS, Split
from labeling.jobs.models import UNFINISHED, Job, JobState
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from labeling.proposals.tasks import correct, label
from labeling.registry.models import ModelVersion
from labeling.registry.summaries import VersionSummary, comparable_scores, version_summaries
from labeling.review.gold import MIN_DEV_QUERIES
from labeling.review.models import OPEN, Origin, SampleState
from labeling.review.relabelling import WaitingCounts, waiting_counts
from labeling.review.samples import state_counts, tallies
from labeling.training.counts import TrainingCounts, training_counts

# Fewer new approvals than this are hardly worth a fine-tune while more are waiting.
ENOUGH_APPROVALS = 30


@dataclass(frozen=True)
class ProjectStatus:
    splits: dict[str, int]
    entries: int
    versions: list[VersionSummary]
    active: VersionSummary | None
    uncorrected_entries: int
    has_unlabelled_queries: bool | None  # None if there may be a few
    samples: dict[str, int]
    training_counts: TrainingCounts
    jobs: dict[str, Job]
    failed_job: Job | None
    relabelling: WaitingCounts
    reviewed_queries: int
    types: ProjectTypes

    @property
    def gold(self) -> int:
        return sum(self.splits[split] for split in GOLD_SPLITS)

    @property
    def latest(self) -> VersionSummary | None:
        for row in reversed(self.versions):
            if row.is_active or not (row.version.is_student or row.version.is_comparison):
                return row
        return None

    @property
    def seed(self) -> VersionSummary | None:
        """Return the seed model that the next fine-tune starts from."""
        return next((row for row in self.versions if row.is_seed), None)

    @property
    def tuned(self) -> VersionSummary | None:
        """Return the latest fine-tune of that seed model."""
        tuned = (row for row in reversed(self.versions) if not row.version.is_student)
        return next((row for row in tuned if self.seed and row.version.parent == self.seed.version), None)

    @property
    def compared_f1(self) -> list[float | None]:
        """Return the dev F1 of that fine-tune and of the seed model, on the same queries. It is None where unknown."""
        pair = comparable_scores(self.tuned, self.seed, self.types) if self.tuned and self.seed else []
        return [scores.get("dev", {}).get("f1") for scores in pair]

    @property
    def pinned(self) -> VersionSummary | None:
        return next((row for row in self.versions if row.is_pinned and not row.is_active), None)

    @property
    def other_jobs(self) -> list[Job]:
        """Return the unfinished jobs that none of the steps shows."""
        return [job for kind, job in self.jobs.items() if kind not in ("train", "correct", "label", "finetune")]

    @property
    def sample_count(self) -> int:
        return sum(self.samples.values())

    @property
    def waiting(self) -> int:
        return sum(self.samples[state] for state in OPEN)

    @property
    def starts_without_labels(self) -> bool:
        """Return whether the seed model learns from matches. Gold that reviewing makes later does not change that."""
        return not (self.seed.version.trained_on["gold"] if self.seed else self.training_counts.gold)

    @property
    def dev_target(self) -> int:
        return MIN_DEV_QUERIES

    @property
    def can_learn(self) -> bool:
        counts = self.training_counts
        return bool(counts.gold or counts.proposals or (self.entries and counts.raw))

    @property
    def possible(self) -> dict[str, bool]:
        is_training = "train" in self.jobs or "finetune" in self.jobs
        return {
            "train": self.can_learn and not is_training,
            "correct": bool(self.active and self.entries),
            "label": self.has_unlabelled_queries is not False and "label" not in self.jobs,
            "finetune": bool(self.active) and self.can_learn and not is_training,
        }

    @cached_property
    def next_step(self) -> str:
        if not self.can_learn and not self.starts_without_labels:
            return "gold"
        if not self.entries and not self.training_counts.proposals:
            return "dictionary"
        if not self.can_learn:
            return "log"
        if self.latest is None:
            needs_dev = self.starts_without_labels and self.splits[Split.DEV] < MIN_DEV_QUERIES
            return "dev" if needs_dev and "train" not in self.jobs else "train"
        trained = self.latest.version.trained_on
        # A new round supersedes earlier approvals, so their total can fall while new ones come.
        growth = (
            self.training_counts.approved + self.training_counts.gold - trained.get("approved", 0) - trained["gold"]
        )
        new_approvals = max(growth, _approvals_since(self.latest.version))
        has_new_source = self.training_counts.proposals and not trained.get("proposed")
        if (
            "finetune" in self.jobs
            or has_new_source
            or new_approvals >= (ENOUGH_APPROVALS if self.samples["pending"] else 1)
        ):
            return "finetune"
        if (self.uncorrected_entries or self.has_unlabelled_queries) and not self.samples["pending"]:
            return "correct"
        return "review" if self.waiting else "compare"


def project_status(project: Project) -> ProjectStatus:
    summaries = version_summaries(project)
    active = next((summary for summary in summaries if summary.is_active), None)
    jobs = project.jobs.defer("log", "losses")
    last_ended = jobs.exclude(state__in=UNFINISHED).order_by("-finished_at").first()
    splits = counts.splits(project)
    unlabelled = label.queries_to_label(active.version) if active else None
    return ProjectStatus(
        splits=splits,
        entries=counts.entries(project),
        versions=summaries,
        active=active,
        uncorrected_entries=correct.uncorrected_count(active.version) if active else 0,
        has_unlabelled_queries=unlabelled is not None and has_any(project, unlabelled, raw_count=splits[Split.RAW]),
        samples=state_counts(project),
        training_counts=training_counts(project),
        jobs={job.kind: job for job in jobs.filter(state__in=UNFINISHED)},
        failed_job=_first_failure(last_ended),
        relabelling=waiting_counts(project),
        reviewed_queries=total(tallies(project).filter(state=SampleState.APPROVED, origin=Origin.QUERY, in_bulk=False)),
        types=ProjectTypes(project),
    )


def _approvals_since(version: ModelVersion) -> int:
    """Count the approvals made since the version's training began, as far as there are enough."""
    project, since = version.project, (version.job and version.job.started_at) or version.created_at
    latest = project.decisions.order_by("-pk").values("pk")[: 10 * ENOUGH_APPROVALS]
    standing = project.decisions.filter(pk__in=latest, state=SampleState.APPROVED, sample__current_decision=F("pk"))
    one_by_one = standing.filter(created_at__gt=since).exclude(sample__origin=Origin.BLIND).count()
    bulks = project.bulk_approvals.filter(created_at__gt=since, undone_at=None)
    return one_by_one + sum(bulks.values_list("count", flat=True))


def _first_failure(job: Job | None) -> Job | None:
    """Return the job that failed first in a chain of failed jobs."""
    if job is None or job.state != JobState.FAILED:
        return None
    return (job.after and job.after.project_id == job.project_id and _first_failure(job.after)) or job
