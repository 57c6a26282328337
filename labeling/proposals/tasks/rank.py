"""This job moves the queries on which good label sources disagree to the front of the review queue."""

import math
from collections import defaultdict

from django.db import transaction

from labeling.common.database import batched, id_in
from labeling.corpus import sources
from labeling.jobs import dispatch
from labeling.jobs.kinds import JobKind, JobSpec, register
from labeling.jobs.run import Run
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from labeling.proposals.source_scores import judged_gold
from labeling.review import queue
from labeling.review.models import UNDECIDED, Origin, Sample
from weaksup.messages import Message
from weaksup.sources import BUILT_IN, SourceTrust


def rank_queries(project: Project) -> None:
    """Rank the undecided query samples again, by the sources that are switched on now."""
    types = ProjectTypes(project)
    trust = SourceTrust(judged_gold(types))
    undecided = project.samples.filter(UNDECIDED, origin=Origin.QUERY)
    for ids in batched(list(undecided.values_list("pk", flat=True))):
        rows = list(Sample.objects.filter(id_in(ids)).values_list("pk", "text", "log_ratio", "frequency", "rank"))
        proposals, changed = sources.proposals_for(types, [row[1] for row in rows]), defaultdict(list)
        for pk, text, log_ratio, frequency, old_rank in rows:
            # The model's doubt already tells how far it differs from the dictionary and the rules.
            has_outsider = proposals.get(text, {}).keys() - set(BUILT_IN)
            disagreement = trust.disagreement(proposals[text]) if has_outsider else 0
            doubt = 1 if log_ratio is None else 1 - math.exp(log_ratio)
            rank = queue.rank(doubt=doubt, frequency=frequency, disagreement=disagreement)
            if not math.isclose(rank, old_rank, abs_tol=1e-3):
                changed[round(rank, 3)].append(pk)  # rounded, so that one statement serves many
        with transaction.atomic():
            for rank, pks in changed.items():
                Sample.objects.filter(id_in(pks)).update(rank=rank)


def start_ranking(project: Project) -> None:
    """Rank in the background, as a long queue takes a while."""
    if project.samples.filter(UNDECIDED, origin=Origin.QUERY).exists():
        dispatch.start(JobSpec(project, "rank", Message("Order the review queue")))


def _rank(run: Run) -> None:
    rank_queries(run.project)
    run.finish(Message("Ordered the review queue."), "review")


register(JobKind("rank", "files", _rank))
