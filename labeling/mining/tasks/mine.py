"""The mining jobs find phrases that the dictionary lacks and store them as candidates."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass

from labeling.corpus import selectors
from labeling.jobs.inputs import JobInput, open_inputs
from labeling.jobs.kinds import JobKind, JobSpec, register
from labeling.jobs.run import Run
from labeling.mining import candidates, fields
from labeling.mining.models import CandidateOrigin
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes, create_types
from labeling.registry import versions
from labeling.registry.loaded_model import LoadedModel
from labeling.training.params import checked_encoder, encoder_param
from labeling.training.runtime import training_lock
from weaksup.errors import WeaksupError
from weaksup.formats.clicks import read_clicks, read_documents
from weaksup.formats.options import Options
from weaksup.formats.readers import QUERIES
from weaksup.formats.report import FileReport
from weaksup.messages import Message, join_sentences
from weaksup.mining import MAX_CANDIDATES
from weaksup.mining.clicks import click_phrases
from weaksup.params import Params, param
from weaksup.spans import Entry, checked_label
from weaksup.splits import text_key
from weaksup.taggers import encoders
from weaksup.tokens import script_of

# The limit on the total length of the distinct texts. Counting takes memory in proportion.
MAX_CHARACTERS = 60_000_000
MAX_CLICK_ROWS = 5_000_000
# This many of the most frequent raw queries show what people search for.
MAX_SEARCHES = 500_000
PROGRESS_EVERY = 5_000


@dataclass(frozen=True)
class MineParams(Params):
    """Find names that the dictionary lacks, in raw text or in a click log."""

    column: str | None = param(None, "The heading, key or number of the text", metavar="NAME")
    encoder: str | None = encoder_param("Default: the active model's, or else one that suits the text.")
    limit: int = param(MAX_CANDIDATES, "How many of the best to keep", minimum=1, maximum=MAX_CANDIDATES)
    clicks: bool = param(False, "The file is a click log")
    field: Mapping[str, str] = param({}, "The type of a field's names, which is created if new", metavar="FIELD=TYPE")


def mining_job(
    project: Project, params: MineParams, file: JobInput | None, documents: JobInput | None = None
) -> JobSpec:
    """Return the spec of a job that mines the file or, if there is none, the project's raw queries."""
    title = Message("Mine {name}", name=file["name"]) if file else Message("Mine the raw queries")
    if params.clicks or documents or params.field:
        if params.column or params.encoder or params.limit != MAX_CANDIDATES:
            raise WeaksupError("A column, an encoder and a limit are for raw text, not for a click log.")
        if file is None:
            raise WeaksupError("Give the click log's file.")
        types = {checked_label(name): checked_label(label) for name, label in params.field.items()}
        return JobSpec(project, "mine-clicks", title, {"files": [file, documents], "types": types})
    if not selectors.entries(project).exists():
        raise WeaksupError("Mining learns what a name looks like from the dictionary. Load one first.")
    if file is None and not selectors.unlabelled_queries(project).exists():
        raise WeaksupError("The project has no raw queries to mine. Give a file of text instead.")
    return JobSpec(project, "mine", title, asdict(params) | {"files": [file]})


def mine_text(run: Run) -> None:
    from weaksup.mining.text import mine  # scikit-learn is slow to import

    project, [file], report = run.project, run.params["files"], FileReport()
    with open_inputs(run, file) as [path], training_lock(run):
        raw = selectors.unlabelled_queries(project).values_list("text", "frequency")
        rows: Iterable[tuple[str, int]] = raw.iterator()
        if file:
            options = Options(columns={"text": run.params["column"]} if run.params["column"] else {})
            records = QUERIES.stream(path, options, name=file["name"], report=report)
            rows = ((record.text, record.frequency) for record in records)
        texts = _count_texts(run, rows)
        deployment = versions.get_deployment(project)
        active = deployment.active if deployment else None
        active_encoder = active and active.settings["encoder"]
        encoder = run.params["encoder"] or active_encoder or encoders.ACCURATE[script_of(list(texts)[:1_000])].name
        entries = selectors.entries(project).values_list("text", "type_id").iterator()
        mined = mine(
            texts,
            [Entry(text, str(type_id)) for text, type_id in entries],
            encoder=checked_encoder(encoder),
            searches=[text for text, _ in raw.order_by("-frequency")[:MAX_SEARCHES]] if file else list(texts),
            model=LoadedModel(active).engine_on_ids() if active and not active.design.spec.why_no_paths else None,
            barred=candidates.excluded_texts(project),
            limit=run.params["limit"],
            progress=lambda stage, done, total: run.progress(stage, done, total, ""),
        )
        with project.locked():
            count = candidates.store(project, mined, CandidateOrigin.TEXT, file["name"] if file else "")
            summary = Message("Found {count:,} candidates in {texts:,} texts.", count=count, texts=len(texts))
            run.finish(join_sentences([summary, *report.notes]), "candidates")


def _count_texts(run: Run, rows: Iterable[tuple[str, int]]) -> Counter[str]:
    """Count the texts except dev and test queries, whose names would reach the dictionary and inflate scores."""
    excluded, texts, characters = frozenset(selectors.evaluation_keys(run.project)), Counter[str](), 0
    for done, (text, frequency) in enumerate(rows):
        if done % PROGRESS_EVERY == 0:
            run.progress(Message("Reading the texts"), done, 0, Message("rows"))
        if not excluded or text_key(text) not in excluded:
            characters += 0 if text in texts else len(text)
            texts[text] += frequency
        if characters > MAX_CHARACTERS:
            raise WeaksupError("The texts have over {limit:,} characters. Mine them in parts.", limit=MAX_CHARACTERS)
    return texts


def mine_clicks(run: Run) -> None:
    project, (file, documents_file), report = run.project, run.params["files"], FileReport()
    with open_inputs(run, file, documents_file) as (path, documents_path):
        run.stage(Message("Reading the file"))
        documents = read_documents(documents_path, name=documents_file["name"]) if documents_file else None
        excluded, clicks = frozenset(selectors.evaluation_keys(project)), []
        for done, click in enumerate(read_clicks(path, documents, name=file["name"], report=report)):
            if done == MAX_CLICK_ROWS:
                raise WeaksupError("The log has over {limit:,} rows. Add up its repeated ones.", limit=MAX_CLICK_ROWS)
            if done % PROGRESS_EVERY == 0:
                run.progress(Message("Reading the file"), done, 0, Message("rows"))
            if text_key(click.query) not in excluded:
                clicks.append(click)
        names = {name for click in clicks for name in click.fields}
        if unknown := run.params["types"].keys() - names:
            name, listed = min(unknown), ", ".join(sorted(names))
            raise WeaksupError("The documents have no field {name}; they have {names}.", name=name, names=listed)
        stage = Message("Segmenting queries")
        phrases = click_phrases(clicks, lambda done, total: run.progress(stage, done, total, Message("texts")))
        if not phrases:
            raise WeaksupError("No query shares a phrase with the fields of a document that was clicked for it.")
        with project.locked():
            create_types(project, run.params["types"].values())
            ids = ProjectTypes(project).ids
            fields.replace_phrases(project, phrases, file["name"])
            count = fields.map_fields(project, {name: ids[label] for name, label in run.params["types"].items()})
            sentences = [
                Message(
                    "Found {phrases:,} phrases, of which {count:,} are candidates.", phrases=len(phrases), count=count
                )
            ]
            if untyped := names - selectors.field_types(ProjectTypes(project)).keys():
                sentences.append(Message("These fields have no type yet: {names}.", names=", ".join(sorted(untyped))))
            run.finish(join_sentences([*sentences, *report.notes]), "candidates" if count else "fields")


register(JobKind("mine", "models", mine_text, lane="mining"))
register(JobKind("mine-clicks", "files", mine_clicks, lane="clicks"))
