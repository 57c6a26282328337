import json
from collections import defaultdict

import pytest
from django.contrib import admin
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.urls import get_resolver, reverse

from labeling.common import paging
from labeling.corpus import selectors, sources
from labeling.dashboard.status import project_status
from labeling.datasets.bad_rows import BadRowsWriter
from labeling.datasets.tasks import preview
from labeling.mining import candidates, fields
from labeling.projects.access import ProjectAccess
from labeling.projects.members import create_project
from labeling.projects.models import Role
from labeling.projects.types import ProjectTypes, create_types
from labeling.review import audits, bulk, decisions
from labeling.review.groups import SampleGroup
from labeling.training.data import take_snapshot
from tests import toy
from weaksup import mining
from weaksup.formats.report import BadRow
from weaksup.mining.clicks import ClickPhrase

NEEDS = {
    Role.ANNOTATOR: "overview review sample history act samples approvals dictionary queries models version "
    "playground errors jobs job candidates generated suspects",
    Role.REVIEWER: "approve-page bulk undo-bulk start-audit audit fix-entry send-suspects "
    "entry add-entry query add-query rules rule preview-rule sources decide-candidates undo-candidates",
    Role.MANAGER: "train correct start-job load undo-load export activate pin rescore cancel-job retry-job "
    "types change-type delete-type members invite change-member reset-password merge-types settings team "
    "upload left-out download distill mine fields compare delete-version delete-project "
    "llm llm-prompt change-source",
}
ROLE_FOR = {name: role for role, names in NEEDS.items() for name in names.split()}
MARKUP = "<img src=x onerror=alert(1)>"
UPLOADED = f"text,type,{MARKUP}\n{MARKUP},{MARKUP}x,{MARKUP}\n{MARKUP}\n"


def project_routes():
    return [
        route
        for entry in get_resolver().url_patterns
        if str(entry.pattern).startswith("projects/")
        for route in entry.url_patterns
    ]


def urls_of(project, user, *, project_id=None):
    """Every project route, with arguments that exist."""
    access, sample = ProjectAccess(project, user, Role.MANAGER), project.samples.first()
    if not project.audits.exists():
        audits.start(access, SampleGroup(), size=99)
        bulk.approve_group(project, SampleGroup(text=sample.text))
        bulk.approve_group(project, SampleGroup())
        decisions.decide(access, sample.pk, decisions.DecisionInput("flag", comment=MARKUP))
        found = [
            mining.Candidate(f"{MARKUP}{n}", str(project.types.last().pk), 0.5, 2, ((MARKUP, 1, 4),)) for n in "12"
        ]
        candidates.store(project, found, "text", MARKUP)
        fields.replace_phrases(project, [ClickPhrase(MARKUP, 1, 1, {MARKUP: 1})], MARKUP)
    source = sources.named(project, MARKUP)
    sources.store(source, {row.text: row.spans for row in selectors.queries(project, "dev", "raw")})
    job = project.jobs.first()
    with BadRowsWriter() as left_out:
        left_out.add(BadRow("file", "line 1", "cause", "row"))
        left_out.keep(job)
    job.save()
    known = {
        "sample_id": sample.pk,
        "audit_id": project.audits.get().pk,
        "bulk_id": project.bulk_approvals.first().pk,
        "entry_id": selectors.entries(project).last().pk,
        "query_id": selectors.queries(project, "train").last().pk,
        "job_id": job.pk,
        "load_id": project.loads.first().pk,
        "type_id": project.types.first().pk,
        "membership_id": project.memberships.first().pk,
        "rule_id": project.rules.create(pattern=MARKUP, type=project.types.last()).pk,
        "upload_id": preview.receive(
            project, SimpleUploadedFile(MARKUP[1:-1], UPLOADED.encode()), "dictionary", by=user
        ).pk,
        "source_id": source.pk,
        "number": 1,
        "kind": "samples",
        "format": "jsonl",
    }
    return {
        route.name: reverse(route.name, args=[project_id or project.pk, *map(known.get, route.pattern.converters)])
        for route in project_routes()
    } | {"start-job": reverse("start-job", args=[project_id or project.pk, "label"])}


def statuses(client, url):
    with transaction.atomic():
        found = {client.get(url).status_code, client.post(url, {"user": client.user.pk}).status_code} - {405}
        transaction.set_rollback(True)
    return found


def test_every_route_admits_exactly_the_roles_that_it_should(corrected, member, client):
    assert {route.name for route in project_routes()} == ROLE_FOR.keys()
    outsider = member(None)
    for role in Role:
        visitor = member(role)
        for name, url in urls_of(corrected, visitor.user).items():
            assert statuses(visitor, url) <= ({200, 302} if role >= ROLE_FOR[name] else {403}), (name, role)
            assert statuses(outsider, url) == {404}, name
            assert client.post(url).url.startswith(reverse("sign-in")), name


def test_a_projects_rows_cannot_be_reached_through_another_project(corrected, member):
    manager = member()
    other = create_project("other", manager=manager.user)
    with_ids = {route.name for route in project_routes() if set(route.pattern.converters) - {"kind", "format"}}
    for name, url in urls_of(corrected, manager.user, project_id=other.pk).items():
        assert name not in with_ids or statuses(manager, url) == {404}, name


def test_users_markup_stays_text_on_every_page(seeded, load, weaksup, member):
    load("train", toy.jsonl([f"[{MARKUP}|{MARKUP}]"]))
    load("dictionary", f"text,type,{MARKUP},frequency\n{MARKUP}!,{MARKUP},{MARKUP},9\n")
    weaksup("correct", "shop")
    load("dev", toy.jsonl([f"[{MARKUP}|dish] ramen near soho"]))
    weaksup("evaluate", "shop")
    type(seeded).objects.update(name=MARKUP, guidelines=MARKUP)
    manager = member()
    for name, url in urls_of(seeded, manager.user).items():
        for page in (
            manager.get(url),
            manager.get(
                url, {"q": MARKUP, "text": MARKUP, "pattern": ".+", "type": seeded.types.last().pk, "state": "approved"}
            ),
        ):
            assert page.streaming or MARKUP not in page.text, name


def test_an_empty_projects_pages_all_open(project, member):
    manager = member()
    answers = defaultdict(set)
    for route in project_routes():
        if not route.pattern.converters:
            answers[manager.get(reverse(route.name, args=[project.pk])).status_code].add(route.name)
    assert answers.keys() == {200, 400, 405}
    assert answers[400] == {"correct", "distill"}


def test_the_overview_leads_through_the_steps(project, load, weaksup, request):
    steps = [project_status(project).next_step]
    load("train", toy.jsonl(toy.gold()[:5]))
    steps.append(project_status(project).next_step)
    for fixture in ("loaded", "seeded", "corrected"):
        request.getfixturevalue(fixture)
        steps.append(project_status(project).next_step)
    weaksup("approve", "shop", "--min-ratio", 0)
    assert [*steps, project_status(project).next_step] == [
        "dictionary",
        "dictionary",
        "train",
        "correct",
        "review",
        "finetune",
    ]


def test_with_no_labels_the_overview_leads_to_a_blind_dev_set_but_allows_training(project, load):
    load("dictionary", toy.dictionary_tsv())
    assert project_status(project).next_step == "log"
    load("queries", "cheap ramen\n")
    status = project_status(project)
    assert (status.next_step, status.possible["train"]) == ("dev", True)
    load("dev", toy.jsonl(f"[ramen|dish] {n}" for n in range(100)))
    assert project_status(project).next_step == "train"


def test_with_no_labels_the_rules_reach_the_first_model(project, load):
    load("dictionary", toy.dictionary_tsv())
    project.rules.create(pattern=r"\d+", type=create_types(project, ["price"])[0])
    snapshot = take_snapshot(project, ProjectTypes(project), with_samples=False, with_dictionary=True, seed=0)
    assert "price" in snapshot.material.labels


@pytest.mark.parametrize(
    ("sought", "found"), [("烧烤", ["兄弟烧烤"]), ("ｋｔＶ", ["Star KTV"]), ("%", ["100%"]), ("_\0", [])]
)
def test_search_ignores_case_and_width_and_takes_wildcards_literally(load, project, member, sought, found):
    load("dictionary", "text,type\n兄弟烧烤,shop\nStar KTV,shop\n100%,shop\n")
    page = member().get(reverse("dictionary", args=[project.pk]), {"q": sought}).context["page"]
    assert [entry.text for entry in page.rows] == found


def test_pages_go_forward_and_back(loaded, member, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_ROWS", 25)
    client, url = member(), reverse("dictionary", args=[loaded.pk])
    first = client.get(url).context["page"]
    second = client.get(url, {"after": first.next}).context["page"]
    assert first.rows + second.rows == list(selectors.entries(loaded))
    assert (first.previous, second.next) == (None, None)
    assert client.get(url, {"before": second.previous}).context["page"] == first


def test_a_raw_query_that_a_person_labels_joins_train(loaded, load, member, export):
    load("queries", "🍜 in Oslo\n")
    spans = [{"start": 5, "end": 9, "label": "place"}]
    url = reverse("query", args=[loaded.pk, selectors.queries(loaded, "raw").get().pk])
    member(Role.REVIEWER).post(
        url, {"spans": json.dumps([[5, 9, ProjectTypes(loaded).ids["place"]]]), "split": "train"}
    )
    assert (export("train")[-1], export("queries")) == ({"text": "🍜 in Oslo", "spans": spans}, [])


def test_the_admin_lists_everything(corrected, member, admin_client):
    urls_of(corrected, member().user)
    for model in admin.site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        assert admin_client.get(reverse(f"{name}_changelist")).status_code == 200
        if row := model.objects.first():
            assert admin_client.get(reverse(f"{name}_change", args=[row.pk])).status_code == 200


def test_the_migrations_match_the_models(weaksup):
    assert "No changes" in weaksup("makemigrations", "--check", "--dry-run")


def test_a_project_is_renamed_unless_the_name_is_taken(project, member):
    create_project("other")
    manager, url = member(), reverse("settings", args=[project.pk])
    assert (
        "There is already a project"
        in manager.post(url, {"name": "other", "double_annotation_percent": 0}, follow=True).text
    )
    manager.post(url, {"name": " 商店 ", "double_annotation_percent": 0})
    project.refresh_from_db()
    assert project.name == "商店"
