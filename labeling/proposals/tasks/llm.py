"""This job asks the configured LLM to label dev, and then the raw queries that will teach most.

Its parameters keep what it has used, so that after a kill or a retry it goes on within the same cap.
"""

import random
from collections.abc import Sequence
from dataclasses import asdict
from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet

from labeling.common.database import batched
from labeling.corpus import selectors, sources
from labeling.corpus.models import LoadKind, Proposal, Query, Split
from labeling.jobs.kinds import JobKind, JobSpec, register
from labeling.jobs.models import Job
from labeling.jobs.run import Run
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from labeling.proposals.source_scores import judged_gold, scores_of
from labeling.proposals.tasks.rank import rank_queries
from labeling.registry import versions
from labeling.registry.loaded_model import LoadedModel
from labeling.review.samples import set_aside_keys
from weaksup.dictionary.fusion import Prediction, annotate
from weaksup.dictionary.matching import Dictionary
from weaksup.errors import WeaksupError
from weaksup.llm.asking import TEXTS_PER_REQUEST, Usage, ask
from weaksup.llm.choosing import most_instructive
from weaksup.llm.client import Client, Endpoint
from weaksup.llm.prompt import Prompt, choose_examples
from weaksup.messages import Message, join_sentences
from weaksup.metrics import Scores

DEFAULT_LIMIT = 1_000
# So many dev queries score the LLM. They take at most a fifth of a run's cap.
DEV_QUERIES = 100
DEV_SHARE = 0.2
# The queries to ask about are chosen from the most frequent: this many, or as many as the cap if that is more.
POOL_SIZE = 10_000
# The examples are chosen from the first of train.
EXAMPLE_POOL_SIZE = 2_000


def configured_endpoint() -> Endpoint | None:
    url, model = settings.WEAKSUP_LLM_URL, settings.WEAKSUP_LLM_MODEL
    return Endpoint(url, model, settings.WEAKSUP_LLM_KEY) if url and model else None


def _checked_endpoint() -> Endpoint:
    endpoint = configured_endpoint()
    if endpoint is None:
        raise WeaksupError("No LLM is set up. An administrator sets WEAKSUP_LLM_URL and WEAKSUP_LLM_MODEL.")
    if urlsplit(endpoint.url).scheme not in ("http", "https"):
        raise WeaksupError("WEAKSUP_LLM_URL must look like https://api.example.com/v1.")
    if not (endpoint.key.isascii() and endpoint.key.isprintable()):  # the HTTP library's error would quote it
        raise WeaksupError("WEAKSUP_LLM_KEY holds a character that no key has.")
    return endpoint


def llm_job(project: Project, *, limit: int | None, trial: bool) -> JobSpec:
    endpoint = _checked_endpoint()
    if not project.live_types.exists():
        raise WeaksupError("The LLM needs types to look for. Add them on the Types page, each with a description.")
    if not selectors.unlabelled_queries(project).exists() and not (trial and selectors.queries(project, Split.DEV)[:1]):
        raise WeaksupError("There are no raw queries to label. Load some first.")
    model = sources.checked_name(endpoint.model)
    if project.sources.filter(name=model, is_enabled=False).exists():
        raise WeaksupError(
            "{model} is switched off on the Sources page, so its labels would teach nothing.", model=model
        )
    title = Message("Try {model} on dev", model=model) if trial else Message("Ask {model}", model=model)
    params = {"limit": limit or DEFAULT_LIMIT, "trial": trial, "host": endpoint.host, "model": model}
    return JobSpec(project, "llm", title, params)


def build_prompt(types: ProjectTypes, dictionary: Dictionary | None) -> Prompt:
    project = types.project
    train = selectors.queries(project, Split.TRAIN).exclude(key__in=selectors.evaluation_keys(project))
    examples = choose_examples(list(selectors.as_records(train[:EXAMPLE_POOL_SIZE], types)))
    # Another tool's types are left out until the gold or a description makes them the project's own.
    loads = project.loads.filter(kind=LoadKind.PROPOSALS).values_list("new_type_ids", flat=True)
    foreign, shown = {pk for ids in loads for pk in ids}, {span.label for one in examples for span in one.spans}
    own = [row for row in types if row.pk not in foreign or row.description or row.name in shown] or list(types)
    return Prompt({row.name: row.description for row in own}, project.guidelines, examples, dictionary)


def _answered(project: Project, model: str) -> QuerySet[Proposal]:
    source = project.sources.filter(name=model)
    return Proposal.objects.visible(project).filter(source__in=source, key=OuterRef("key"))


def unasked_queries(project: Project, model: str) -> QuerySet[Query]:
    """Return the raw queries that have no answer yet, that nobody rejected, and that are not on their way to dev."""
    queries = selectors.unlabelled_queries(project).exclude(key__in=set_aside_keys(project))
    return queries.exclude(Exists(_answered(project, model)))


def dev_scores(types: ProjectTypes, model: str) -> Scores | None:
    return scores_of(model, judged_gold(types, types.project.sources.filter(name=model), only_dev=True))


def latest_usage(project: Project, model: str) -> Usage | None:
    """Return what the latest job that got labels from this model used."""
    jobs = project.jobs.filter(kind="llm", params__model=model).order_by("-pk").values_list("params", flat=True)
    return next((usage for params in jobs if (usage := Usage(**params.get("usage", {}))).labelled), None)


class _Asker:
    def __init__(self, run: Run) -> None:
        endpoint = _checked_endpoint()
        if (endpoint.host, endpoint.model) != (run.params["host"], run.params["model"]):
            raise WeaksupError("This worker is set up with another LLM than the one that was asked for.")
        self.run, self.types, self.client = run, ProjectTypes(run.project), Client(endpoint)
        self.source = sources.named(run.project, endpoint.model)
        self.prompt = build_prompt(self.types, selectors.dictionary(run.project, self.types.name))
        self.usage = Usage(**run.params.get("usage", {}))

    @property
    def room(self) -> int:
        """Return how many more texts the cap allows."""
        return max(0, int(self.run.params["limit"]) - self.usage.texts)

    def ask(self, stage: str, texts: Sequence[str]) -> None:
        run, before = self.run, self.usage.texts
        for answers, usage in ask(self.client, self.prompt, texts):
            if usage.texts:
                self.usage += usage
                run.params["usage"] = asdict(self.usage)
                stored = {text: None if one is None else self.types.to_stored(one) for text, one in answers.items()}
                with run.project.locked():  # even if the job has just been cancelled, as these are paid for
                    sources.store(self.source, stored, prompt=self.prompt.digest)
                    Job.objects.filter(pk=run.job.pk).update(params=run.params)
            run.progress(stage, self.usage.texts - before, len(texts), Message("queries"))

    def dev_texts(self) -> list[str]:
        """Return those of dev's first queries that have no answer or, in a trial, none to the current prompt."""
        project, params = self.run.project, self.run.params
        answered = _answered(project, self.source.name)
        answered = answered.filter(prompt=self.prompt.digest) if params["trial"] else answered
        count = DEV_QUERIES if params["trial"] else min(DEV_QUERIES, int(DEV_SHARE * params["limit"]))
        rows = selectors.queries(project, Split.DEV).annotate(is_answered=Exists(answered))[:count]
        return list({row.key: row.text for row in rows if not row.is_answered}.values())[: self.room]

    def raw_texts(self, count: int) -> list[str]:
        project = self.run.project
        rows = unasked_queries(project, self.source.name).order_by("-frequency", "key").values_list("key", "text")
        spellings = dict(rows[: max(count, POOL_SIZE)]) if count else {}
        pool = list(spellings.values())
        if count < len(pool):
            self.run.stage(Message("Choosing queries"))
            tables = selectors.queries(project, Split.TRAIN), self.source.proposals.all()
            labelled = [text for table in tables for text in table.values_list("text", flat=True)[:POOL_SIZE]]
            pool = most_instructive(dict(zip(pool, self._predict(pool), strict=True)), labelled, count)
        # Neighbours are mixed anew in each run, so a text that gets its batch refused does not always take the same.
        return [text for group in batched(pool, 5 * TEXTS_PER_REQUEST) for text in random.sample(group, len(group))]

    def _predict(self, texts: Sequence[str]) -> list[Prediction]:
        deployment = versions.get_deployment(self.run.project)
        if deployment is None:
            return [Prediction(confidence=0)] * len(texts)
        return annotate(LoadedModel(deployment.active).engine(self.types), texts, self.prompt.dictionary)

    def describe(self, *, more: int) -> list[Message]:
        """Say how it scores on dev, and what `more` texts would take."""
        sentences, usage = [], latest_usage(self.run.project, self.source.name)
        if scores := dev_scores(self.types, self.source.name):
            sentences.append(
                Message("Its F1 on {count:,} dev queries is {f1:.1f}.", count=scores.queries, f1=100 * scores.f1)
            )
        if self.usage.tokens:
            sentences.append(Message("Tokens used: {count:,}.", count=self.usage.tokens))
        if more and usage and usage.tokens:
            tokens = usage.tokens_for(more)
            sentences.append(Message("{count:,} more queries would take about {tokens:,}.", count=more, tokens=tokens))
        return sentences


def ask_llm(run: Run) -> None:
    run.stage(Message("Writing the prompt"))
    asker, project = _Asker(run), run.project
    unasked = unasked_queries(project, asker.source.name)
    asker.ask(Message("Asking about dev"), asker.dev_texts())
    if not run.params["trial"]:
        for sentence in asker.describe(more=min(asker.room, unasked.count())):
            run.announce(sentence)
        asker.ask(Message("Asking about raw queries"), asker.raw_texts(asker.room))
    elif not selectors.queries(project, Split.DEV).exists():  # then a few raw queries at least show the cost
        asker.ask(Message("Asking about raw queries"), asker.raw_texts(min(asker.room, TEXTS_PER_REQUEST)))
    usage = asker.usage
    if usage.texts and not sources.proposals(project).filter(source=asker.source).exists():
        raise WeaksupError("The LLM gave no usable labels.")
    sentences = [Message("{model} labelled {count:,} queries.", model=asker.source, count=usage.labelled)]
    if usage.unaligned:
        sentences.append(Message("Answers that did not fit their query: {count:,}.", count=usage.unaligned))
    if usage.unanswered:
        sentences.append(Message("Queries that got no answer: {count:,}.", count=usage.unanswered))
    rank_queries(project)
    run.finish(join_sentences(sentences + asker.describe(more=unasked.count())), "llm")


register(JobKind("llm", "models", ask_llm, lane="llm"))
