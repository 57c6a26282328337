"""The mining jobs: phrases that the dictionary lacks become candidates."""

from collections import Counter
from collections.abc import Iterable, Mapping

from labeling.corpus import reading
from labeling.jobs.dispatch import Order
from labeling.jobs.run import Run
from labeling.mining import candidates, fields
from labeling.mining.models import CandidateOrigin
from labeling.pipeline.designs import checked_encoder, resolved
from labeling.pipeline.inputs import Input, opened
from labeling.pipeline.training import machine_to_ourselves
from labeling.projects.models import Project
from labeling.projects.types import Types, create_types
from labeling.registry import versions
from labeling.registry.reader import Reader
from weaksup.errors import WeaksupError
from weaksup.formats.clicks import read_clicks, read_documents
from weaksup.formats.options import Options
from weaksup.formats.reading import QUERIES
from weaksup.formats.report import Report
from weaksup.mining import MOST_CANDIDATES
from weaksup.mining.clicks import click_phrases
from weaksup.phrases import Phrase, in_turn
from weaksup.spans import Entry, checked_label, is_storable
from weaksup.splits import text_key
from weaksup.taggers import encoders
from weaksup.tokens import script_of

# Of different texts. Counting takes memory in proportion.
MAX_CHARACTERS = 60_000_000
MAX_CLICK_ROWS = 5_000_000
# The most frequent raw queries, which tell what people search for.
SEARCHES_READ = 500_000
ROWS_PER_REPORT = 5_000


def order_mining(
    project: Project,
    file: Input | None,
    *,
    clicks: bool = False,
    documents: Input | None = None,
    types: Mapping[str, str] | None = None,
    column: str = "",
    encoder: str | None = None,
    limit: int = MOST_CANDIDATES,
) -> Order:
    """With no file, of the project's raw queries. `types` is from a field to its type, which is created if new."""
    title = Phrase("Mine {name}", name=file["name"]) if file else Phrase("Mine the raw queries")
    if clicks or documents or types:
        if column or encoder or limit != MOST_CANDIDATES:
            raise WeaksupError("A column, an encoder and a limit are for raw text, not for a click log.")
        if file is None:
            raise WeaksupError("Give the click log's file.")
        types = {checked_label(name): checked_label(label) for name, label in (types or {}).items()}
        return Order(project, "mine-clicks", title, {"files": [file, documents], "types": types})
    if not 1 <= limit <= MOST_CANDIDATES:
        raise WeaksupError("The limit must be from 1 to {limit:,}.", limit=MOST_CANDIDATES)
    if not reading.entries(project).exists():
        raise WeaksupError("Mining learns what a name looks like from the dictionary. Load one first.")
    if file is None and not reading.unlabelled(project).exists():
        raise WeaksupError("The project has no raw queries to mine. Give a file of text instead.")
    params = {"files": [file], "column": column, "encoder": encoder and resolved(encoder), "limit": limit}
    if not is_storable(params):
        raise WeaksupError("An option holds U+0000 or half a character.")
    return Order(project, "mine", title, params)


def mine_text(run: Run) -> None:
    from weaksup.mining.text import mine  # scikit-learn is slow to import

    project, [file], report = run.project, run.params["files"], Report()
    with opened(run, file) as [path], machine_to_ourselves(run):
        raw = reading.unlabelled(project).values_list("text", "frequency")
        rows: Iterable[tuple[str, int]] = raw.iterator()
        if file:
            options = Options(columns={"text": run.params["column"]} if run.params["column"] else {})
            records = QUERIES.stream(path, options, name=file["name"], report=report)
            rows = ((record.text, record.frequency) for record in records)
        texts = _counted(run, rows)
        appointed = versions.appointment(project)
        active = appointed.active if appointed else None
        usual = active and active.settings["encoder"]
        encoder = run.params["encoder"] or usual or encoders.ACCURATE[script_of(list(texts)[:1_000])].name
        entries = reading.entries(project).values_list("text", "type_id").iterator()
        found = mine(
            texts,
            [Entry(text, str(type_id)) for text, type_id in entries],
            encoder=checked_encoder(encoder),
            searches=[text for text, _ in raw.order_by("-frequency")[:SEARCHES_READ]] if file else list(texts),
            model=Reader(active).engine_on_ids() if active and not active.design.architecture.no_paths else None,
            barred=candidates.barred_texts(project),
            limit=run.params["limit"],
            progress=lambda stage, done, total: run.progress(stage, done, total, ""),
        )
        with project.locked():
            count = candidates.store(project, found, CandidateOrigin.TEXT, file["name"] if file else "")
            summary = Phrase("Found {count:,} candidates in {texts:,} texts.", count=count, texts=len(texts))
            run.finish(in_turn([summary, *report.notes]), "candidates")


def _counted(run: Run, rows: Iterable[tuple[str, int]]) -> Counter[str]:
    """Without the dev and test queries, whose names would otherwise reach the dictionary and raise the scores."""
    barred, texts, characters = frozenset(reading.scoring_keys(run.project)), Counter[str](), 0
    for done, (text, frequency) in enumerate(rows):
        if done % ROWS_PER_REPORT == 0:
            run.progress(Phrase("Reading the texts"), done, 0, Phrase("rows"))
        if not barred or text_key(text) not in barred:
            characters += 0 if text in texts else len(text)
            texts[text] += frequency
        if characters > MAX_CHARACTERS:
            raise WeaksupError("The texts have over {limit:,} characters. Mine them in parts.", limit=MAX_CHARACTERS)
    return texts


def mine_clicks(run: Run) -> None:
    project, (file, described), report = run.project, run.params["files"], Report()
    with opened(run, file, described) as (path, documents_path):
        run.stage(Phrase("Reading the file"))
        documents = read_documents(documents_path, name=described["name"]) if described else None
        barred, clicks = frozenset(reading.scoring_keys(project)), []
        for done, click in enumerate(read_clicks(path, documents, name=file["name"], report=report)):
            if done == MAX_CLICK_ROWS:
                raise WeaksupError("The log has over {limit:,} rows. Add up its repeated ones.", limit=MAX_CLICK_ROWS)
            if done % ROWS_PER_REPORT == 0:
                run.progress(Phrase("Reading the file"), done, 0, Phrase("rows"))
            if text_key(click.query) not in barred:
                clicks.append(click)
        names = {name for click in clicks for name in click.fields}
        if strange := run.params["types"].keys() - names:
            raise WeaksupError(
                "The documents have no field {name}; they have {names}.",
                name=min(strange),
                names=", ".join(sorted(names)),
            )
        stage = Phrase("Segmenting queries")
        phrases = click_phrases(clicks, lambda done, total: run.progress(stage, done, total, Phrase("texts")))
        if not phrases:
            raise WeaksupError("No query shares a phrase with the fields of a document that was clicked for it.")
        with project.locked():
            create_types(project, run.params["types"].values())
            ids = Types(project).ids
            fields.keep_phrases(project, phrases, file["name"])
            count = fields.map_fields(project, {name: ids[label] for name, label in run.params["types"].items()})
            said = [
                Phrase(
                    "Found {phrases:,} phrases, of which {count:,} are candidates.", phrases=len(phrases), count=count
                )
            ]
            if untyped := names - reading.field_types(Types(project)).keys():
                said.append(Phrase("These fields have no type yet: {names}.", names=", ".join(sorted(untyped))))
            run.finish(in_turn([*said, *report.notes]), "candidates" if count else "fields")
