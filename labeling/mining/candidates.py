"""This module stores mined candidates and people's decisions on them."""

from collections.abc import Collection, Iterable, Iterator

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from labeling.common.database import batched, id_in, insert_rows, sql_list
from labeling.common.staleness import STALE
from labeling.corpus import selectors
from labeling.corpus.models import DictionaryEntry, text_fields
from labeling.corpus.staging import edit_transaction
from labeling.mining.models import Candidate, CandidateOrigin, CandidateState
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from labeling.review import models as review
from labeling.review import relabelling
from labeling.review.samples import retire
from weaksup import mining
from weaksup.errors import WeaksupError, quoted
from weaksup.spans import MAX_FREQUENCY, Entry
from weaksup.splits import text_key

# The entry attribute that records where it was mined.
MINED_FROM = "mined from"


def waiting(project: Project) -> QuerySet[Candidate]:
    """Return the pending candidates, best first, except those that are already in the dictionary."""
    is_entry = Exists(selectors.entries(project).filter(key=OuterRef("key")))
    rows = project.candidates.filter(~is_entry, state=CandidateState.PENDING, type__isnull=False)
    return rows.order_by("-score", "key")


def in_state(project: Project, state: str) -> QuerySet[Candidate]:
    if state not in (CandidateState.ACCEPTED, CandidateState.REJECTED):
        return waiting(project)
    return project.candidates.filter(state=state).order_by("-decided_at", "-score", "key")


def excluded_texts(project: Project) -> list[str]:
    """Return the texts that a person has decided on or deleted from the dictionary."""
    decided = project.candidates.exclude(state=CandidateState.PENDING).values_list("text", flat=True)
    return [*decided, *project.discards.filter(split="").values_list("text", flat=True)]


def store(project: Project, mined: Iterable[mining.Candidate], origin: CandidateOrigin, source: str) -> int:
    """Replace the source's pending candidates. Of two that find one phrase, a click log wins, then the higher score.

    The candidates' types are ids. Call this with the project locked; it returns how many it stored.
    """
    pending = project.candidates.filter(state=CandidateState.PENDING)
    pending.filter(origin=origin, **{} if origin == CandidateOrigin.CLICKS else {"source": source}).delete()
    excluded = set(map(text_key, excluded_texts(project)))
    # Clicks show a phrase's type, where text only lets it be guessed.
    rivals = pending.exclude(type=None).values_list("key", "origin", "score")
    scores = {key: (rival == CandidateOrigin.CLICKS, score) for key, rival, score in rivals}
    rows: dict[int, dict] = {}
    for text, type_id, score, frequency, usages in mined:
        if (key := text_key(text)) not in excluded and (origin == CandidateOrigin.CLICKS, score) > scores.get(key, ()):
            row = {"text": text, "key": key, "type_id": int(type_id), "score": score, "usages": usages}
            rows.setdefault(key, row | {"frequency": min(frequency, MAX_FREQUENCY)})
    for keys in batched(list(rows)):
        pending.filter(key__in=sql_list(keys)).delete()
        for key in selectors.entries(project).filter(key__in=sql_list(keys)).order_by().values_list("key", flat=True):
            rows.pop(key, None)
    insert_rows(Candidate, list(rows.values()), project_id=project.pk, origin=origin, source=source)
    return len(rows)


def accept(project: Project, ids: Iterable[int], *, type_id: int | None = None, by: User | None = None) -> int:
    """Add the pending ones among the candidates to the dictionary, with `type_id` or else their own type."""
    with edit_transaction(project):
        types = ProjectTypes(project)
        if type_id is not None and type_id not in types.by_id:
            raise WeaksupError("One of these types has been deleted. Reload the page.")
        chosen = list(waiting(project).filter(id_in(ids)))
        entries = [
            text_fields(candidate.text)
            | {
                "type_id": types.by_id[type_id or candidate.type_id or 0].pk,
                "frequency": candidate.frequency,
                "attributes": {MINED_FROM: candidate.source or "queries"},
            }
            for candidate in chosen
        ]
        if entries:
            insert_rows(DictionaryEntry, entries, project_id=project.pk)
            project.dictionary_changed()
            added = selectors.entries(project).filter(key__in=sql_list(candidate.key for candidate in chosen))
            relabelling.offer(project, relabelling.find_matches(project, added))
        retyped = {} if type_id is None else {"type": type_id}
        rows = project.candidates.filter(id_in(candidate.pk for candidate in chosen))
        return rows.update(state=CandidateState.ACCEPTED, decided_by=by, decided_at=timezone.now(), **retyped)


def reject(project: Project, ids: Iterable[int], *, by: User | None = None) -> int:
    with project.locked():
        rows = project.candidates.filter(id_in(ids), state=CandidateState.PENDING)
        return rows.update(state=CandidateState.REJECTED, decided_by=by, decided_at=timezone.now())


def require_waiting(project: Project, ids: Collection[int]) -> None:
    """Raise unless all of these still wait. Call it under the lock that they are then decided under."""
    missing = set(ids) - set(waiting(project).filter(id_in(ids)).values_list("pk", flat=True))
    if decided := project.candidates.filter(id_in(missing)).exclude(state=CandidateState.PENDING).first():
        raise WeaksupError(
            "Not saved: {text} has been decided on already ({state}). Reload the page.",
            text=quoted(decided.text),
            state=decided.get_state_display(),
        )
    if missing:
        raise WeaksupError(STALE)


def undo(project: Project, ids: Iterable[int]) -> int:
    """Move the candidates back to pending, and remove the entries that they became."""
    with edit_transaction(project):
        rows = project.candidates.filter(id_in(ids)).exclude(state=CandidateState.PENDING)
        keys = sql_list(rows.filter(state=CandidateState.ACCEPTED).values_list("key", flat=True))
        added = selectors.entries(project).order_by().filter(key__in=keys, load=None, attributes__has_key=MINED_FROM)
        retire(project.samples.filter(origin=review.Origin.ENTRY, entry__in=added.values("pk")))
        if added.delete()[0]:
            project.dictionary_changed()
            relabelling.withdraw_offers(project)
        return rows.update(state=CandidateState.PENDING, decided_by=None, decided_at=None)


def last_decided(project: Project, user: User) -> list[Candidate]:
    """Return the candidates in the user's latest decision."""
    rows = project.candidates.filter(decided_by=user)
    latest = rows.order_by("-decided_at").values("decided_at")[:1]
    return list(rows.filter(decided_at=latest).order_by("-score").only("text", "project"))


def as_entries(candidates: QuerySet[Candidate], types: ProjectTypes) -> Iterator[Entry]:
    rows = candidates.exclude(type=None).values_list("text", "type", "frequency", "score")
    for text, type_id, frequency, score in rows.iterator():
        yield Entry(text, types.name(type_id), frequency, {"score": round(score, 4)})
