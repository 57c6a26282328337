import json
import re
import subprocess
import sys
import zipfile
from collections import defaultdict

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from django.urls import reverse

from labeling.api import urls
from labeling.api.models import Token
from labeling.api.tokens import issue
from labeling.corpus.models import DictionaryEntry
from labeling.projects.models import Role
from labeling.projects.types import ProjectTypes, change_type
from labeling.review import bulk
from labeling.review.groups import SampleGroup
from tests import toy
from tests.labeling.test_accounts import secret_on

NEEDS = {
    Role.ANNOTATOR: "get_project list_queries list_entries list_jobs get_job list_models get_model predict "
    "list_samples next_samples get_sample decide undo_decision skip list_approvals list_candidates get_fields",
    Role.REVIEWER: "approve_in_bulk undo_approval decide_candidates",
    Role.MANAGER: "load list_loads undo_load export train correct label finetune cancel_job retry_job left_out "
    "evaluate activate download distill pin unpin mine set_fields compare list_sources change_source delete_source",
}


class Api:
    def __init__(self, user, project):
        self.client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {issue(user, 'test')}"})
        self.base = f"/api/projects/{project.pk}"

    def get(self, path, **query):
        return self.client.get(self.base + path, query)

    def post(self, path, **body):
        return self.client.post(self.base + path, body, "application/json")


@pytest.fixture
def api(project, member):
    return lambda role=Role.MANAGER: Api(member(role).user, project)


def test_every_operation_admits_exactly_the_roles_that_it_should(corrected, api, member, client):
    approval = bulk.approve_group(corrected, SampleGroup())
    ids = {"project_id": corrected.pk, "sample_id": corrected.samples.first().pk, "approval_id": approval.pk}
    ids |= {"source_id": corrected.sources.create(name="tool").pk}
    ids |= {"number": 1, "job_id": corrected.jobs.first().pk, "load_id": corrected.loads.first().pk}
    role_for = {name: role for role, names in NEEDS.items() for name in names.split()}
    callers = {role: api(role).client for role in (None, *Role)}
    operations = {
        re.sub(r"^labeling_api_routes_[a-z]+_", "", operation["operationId"]): (method, path.format(**ids))
        for path, methods in client.get("/api/openapi.json").json()["paths"].items()
        for method, operation in methods.items()
        if "{project_id}" in path
    }
    assert operations.keys() == role_for.keys()
    for name, request in operations.items():
        assert client.generic(*request).status_code == member().generic(*request).status_code == 401, name
        for role, caller in callers.items():
            with transaction.atomic():
                status = caller.generic(*request).status_code
                transaction.set_rollback(True)
            if role is None or role < role_for[name]:
                assert status == (403 if role else 404), (name, role)
            else:
                assert status in (200, 202, 204, 409, 422) or name == "left_out", (name, role)


def test_a_token_is_shown_once_stored_hashed_and_stops_working_when_revoked(project, member):
    owner = member(Role.ANNOTATOR)
    secret = secret_on(owner.post(reverse("tokens"), {"name": "nightly"}, follow=True))
    token, caller = Token.objects.get(), Client(headers={"Authorization": f"Bearer {secret}"})
    assert secret not in str(vars(token)) + owner.get(reverse("tokens")).text
    assert caller.get("/api/projects").json() == {"items": [{"id": project.pk, "name": "shop"}], "next": None}
    assert caller.post("/api/projects", {"name": "mine"}, "application/json").status_code == 403
    assert member().post(reverse("revoke-token", args=[token.pk])).status_code == 404
    owner.post(reverse("revoke-token", args=[token.pk]))
    assert caller.get("/api/projects").status_code == 401


def test_an_address_that_is_no_route_is_refused_in_json(api):
    assert api().get("/jobs/-1").json() == api().get(f"/jobs/{10**30}").json() == {"detail": "Not Found"}


def test_the_documentation_needs_no_other_host(client):
    page = client.get("/api/docs").text
    assert "/static/ninja/swagger-ui-bundle.js" in page
    assert not re.search("https?://", page)


def test_a_program_runs_the_loop(project, api, work, encoder, admin_user):
    manager = api()

    def finished(answer):
        assert answer.status_code == 202, answer.text
        work()
        job = manager.get(f"/jobs/{answer.json()['id']}").json()
        assert job["state"] == "done", job
        return job["summary"]

    files = {"train": toy.jsonl(toy.gold()[:60]), "dev": toy.jsonl(toy.gold()[60:]), "dictionary": toy.dictionary_tsv()}
    for kind, content in files.items():
        finished(
            manager.client.post(
                f"{manager.base}/loads", {"kind": kind, "file": SimpleUploadedFile("a", content.encode())}
            )
        )
    assert "Only an administrator" in manager.post("/train", encoder=encoder).json()["detail"]
    finished(Api(admin_user, project).post("/train", encoder=encoder))
    finished(manager.post("/correct"))
    assert manager.post("/approvals", min_ratio=0).json()["count"] == project.samples.count() > 0
    assert "Made v2" in finished(manager.post("/finetune", recipe="replay"))
    finished(manager.post("/models/2/evaluate"))
    assert manager.get("/models/2").json()["scores"]["dev"]["by_type"]["dish"]["f1"] > 0.5
    assert manager.get("/export", kind="train").getvalue().decode() == files["train"]
    assert json.loads(manager.get("/export", kind="gold", format="conll")["Weaksup-Notes"])


def test_a_cursor_walks_every_row_once_while_rows_go(loaded, api):
    caller, everything = api(), [entry["text"] for entry in api().get("/entries").json()["items"]]
    seen, cursor = [], 0
    while cursor is not None:
        page = caller.get("/entries", cursor=cursor, limit=7).json()
        seen += [entry["text"] for entry in page["items"]]
        DictionaryEntry.objects.filter(pk=page["items"][0]["id"]).delete()
        cursor = page["next"]
    assert seen == everything


def test_a_program_reviews_as_a_person_does(corrected, api):
    annotator, other = api(Role.ANNOTATOR), api(Role.ANNOTATOR)
    [sample], [another] = (caller.post("/samples/next").json() for caller in (annotator, other))
    assert sample["id"] != another["id"]
    path, spans = f"/samples/{sample['id']}", [{"start": 0, "end": 1, "label": "place"}]
    for _ in range(2):
        answer = annotator.post(f"{path}/decisions", action="approve", spans=spans, token="one").json()
        assert (answer["state"], answer["spans"]) == ("approved", spans)
    assert "decided on" in other.post(f"{path}/decisions", action="reject", token="two").json()["detail"]
    assert annotator.post(f"{path}/undo", token="one").json() == sample
    assert [event["kind"] for event in annotator.get(path).json()["history"]] == ["made", "edit", "undo"]
    assert annotator.post("/samples/next", queue="disputed").status_code == 403
    assert annotator.post(f"{path}/decisions", action="approve", span=[], token="typo").status_code == 422


def test_a_downloaded_version_predicts_the_same_with_no_django(corrected, weaksup, load, file, api, tmp_path):
    weaksup("finetune", "shop")
    types = ProjectTypes(corrected)
    load("dictionary", "text,type\nsoho,district\n")
    corrected.rules.create(pattern="cur+y", type_id=types.ids["merchant"])
    change_type(types.by_id[types.ids["dish"]], name="菜品", colour="red")
    texts = ["ramen near soho", "best curry at joes", "", "兄弟 in 北京"]
    served = toy.parse_lines(weaksup("predict", "shop", file("\n".join(texts)), "--model", 2))
    weaksup("download", "shop", "--model", 2, "-o", tmp_path / "model.zip")
    assert api().get("/models/2/download").getvalue()[:2] == b"PK"
    program = (
        "import json, sys; sys.modules['django'] = sys.modules['celery'] = None; import weaksup\n"
        f"print(json.dumps(weaksup.load('model.zip').predict({texts!r})))"
    )
    alone = json.loads(subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path))
    assert alone == [[[span["start"], span["end"], span["label"]] for span in item["spans"]] for item in served]
    assert {"菜品", "district", "merchant"} <= {label for spans in alone for *_, label in spans}
    assert "manifest.jsonl" not in zipfile.ZipFile(tmp_path / "model.zip").namelist()


def test_no_two_schemas_share_a_name():
    """The published schema would keep only one of them."""
    meanings = defaultdict(set)
    for router in urls.api._get_bound_routers():
        for operation in (one for path in router.path_operations.values() for one in path.operations):
            for model in filter(None, [*operation.models, *operation.response_models.values()]):
                for name, schema in model.model_json_schema().get("$defs", {}).items():
                    meanings[name].add(json.dumps(schema))
    assert len(meanings) > 30
    assert [name for name, schemas in meanings.items() if len(schemas) > 1] == []
