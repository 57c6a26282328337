"""The Review page's requests, as its script makes them."""

import json
import secrets

from django.urls import reverse

from labeling.projects.types import ProjectTypes
from labeling.review.models import Sample
from weaksup.splits import text_key
from weaksup.tokens import fold


def act(client, project, action, sample_id=0, *, queue="", spans=(), **fields):
    fields = {"token": secrets.token_hex(8), "user": client.user.pk, "spans": json.dumps(list(spans))} | fields
    fields = {name: value for name, value in fields.items() if value is not None}
    url = f"{reverse('act', args=[project.pk])}?{queue if '=' in queue else f'queue={queue}'}"
    response = client.post(url, {"action": action, "sample": sample_id, **fields})
    assert response.status_code == 200
    return response.json()


def decide(client, sample, action="approve", spans=None, **fields):
    """On the sample as it was when it was read. `spans` are (start, end, type name). Returns the refusal, if any."""
    stored = sample.spans if spans is None else ProjectTypes(sample.project).to_stored(spans)
    answer = act(client, sample.project, action, sample.pk, spans=stored, seen=sample.current_decision_id, **fields)
    return answer.get("refusal")


def undo(client, sample):
    token = sample.decisions.filter(user=client.user).exclude(action="undo").latest("pk").token
    return act(client, sample.project, "undo", sample.pk, token=token).get("refusal")


def lease(client, project, queue="", want=10):
    return [Sample.objects.get(pk=card["id"]) for card in act(client, project, "deal", queue=queue, want=want)["cards"]]


def shown_to(client, project, queue=""):
    return next(iter(lease(client, project, queue, want=1)), None)


def reloaded(sample):
    return Sample.objects.get(pk=sample.pk)


def add_sample(project, record, **fields):
    spans = ProjectTypes(project).to_stored(record.spans)
    fields = {
        "prediction": [],
        "proposal": spans,
        "rivals": [],
        "spans": spans,
        "version": project.versions.last(),
    } | fields
    return project.samples.create(text=record.text, folded=fold(record.text), key=text_key(record.text), **fields)
