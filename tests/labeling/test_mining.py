import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse

from labeling.corpus import selectors
from labeling.datasets.types import delete_type, merge_types
from labeling.mining import candidates
from labeling.mining.tasks import mine as mine_task
from labeling.projects.models import Role
from labeling.projects.types import ProjectTypes, create_types
from labeling.registry.loaded_model import LoadedModel, with_type_ids
from labeling.serving import client
from tests import toy
from tests.labeling.test_api import api  # noqa: F401

TEXTS, ENTRIES, HIDDEN = toy.reviews()
LOG = """query,clicks,name,menu,area
lunas tapas harlem,9,Lunas,tapas|ramen,Harlem
tapas bowery,4,Rosas,tapas,Bowery
gumbo,5,Rosas,gumbo,Bowery
"""


@pytest.fixture
def mine(project, load, weaksup, file, encoder):
    load("dictionary", "".join(f"{entry.text}\t{entry.type}\n" for entry in ENTRIES))
    return lambda: weaksup("mine", "shop", file("\n".join(TEXTS.elements()), "reviews.txt"), "--encoder", encoder)


@pytest.fixture
def clicked(seeded, weaksup, file):
    weaksup("mine", "shop", file(LOG, "clicks.csv"), "--clicks", "--field", "menu=dish", "--field", "area=place")
    return seeded


def ids(project, *texts):
    return list(project.candidates.filter(text__in=texts).values_list("pk", flat=True))


def test_candidates_leave_as_entries_best_first_and_a_decided_one_never_returns(project, mine, export):
    assert mine().startswith("Found ")
    found = export("candidates")
    assert [one["score"] for one in found] == sorted((one["score"] for one in found), reverse=True)
    assert len({one["text"] for one in found[:15]} & {entry.text for entry in HIDDEN}) >= 9
    taken, refused = found[:2]
    candidates.accept(project, ids(project, taken["text"]))
    candidates.reject(project, ids(project, refused["text"]))
    assert export("dictionary")[-1] == {key: taken[key] for key in ("text", "type", "frequency")} | {
        "mined from": "reviews.txt"
    }
    selectors.entries(project).last().delete()
    mine()
    again = [one["text"] for one in export("candidates")]
    assert len(again) == len(set(again)) > 10
    assert {taken["text"], refused["text"]}.isdisjoint(again)


def test_dev_and_test_queries_are_not_mined(project, mine, load, export):
    load("dev", toy.jsonl([text.upper() for text in TEXTS if HIDDEN[0].text in text]))
    mine()
    assert HIDDEN[0].text not in {one["text"] for one in export("candidates")}


def test_the_page_mines_the_raw_queries_with_the_active_model(seeded, load, member, work, export):
    manager = member()
    load("queries", "udon near soho\nbest udon at joes\nudon near harlem\n")
    manager.post(reverse("mine", args=[seeded.pk]))
    work()
    assert "udon" in {one["text"] for one in export("candidates")}
    assert "best <b>udon</b> at joes" in manager.get(reverse("candidates", args=[seeded.pk])).text


def test_what_cannot_be_mined_is_refused_and_leaves_no_upload(project, member, weaksup, mine, monkeypatch):
    with pytest.raises(CommandError, match="no raw queries"):
        weaksup("mine", "shop")
    member().post(reverse("mine", args=[project.pk]), {"documents": SimpleUploadedFile("a.csv", b"id\n1")})
    assert default_storage.listdir(f"{project.folder}/uploads") == ([], [])
    monkeypatch.setattr(mine_task, "MAX_CHARACTERS", 100)
    with pytest.raises(CommandError, match="over 100 characters"):
        mine()


def test_a_click_log_is_typed_through_the_map_which_can_change_later(clicked, export, member):
    def found():
        return {one["text"]: one["type"] for one in export("candidates")}

    assert found() == {"tapas": "dish", "gumbo": "dish", "harlem": "place", "bowery": "place"}
    assert clicked.clicked_phrases.get(text="tapas").fields == {"menu": 1}
    candidates.reject(clicked, ids(clicked, "gumbo"))
    menu, area = (clicked.document_fields.get(name=name).pk for name in ("menu", "area"))
    member().post(reverse("fields", args=[clicked.pk]), {menu: ProjectTypes(clicked).ids["merchant"], area: ""})
    assert found() == {"tapas": "merchant"}


def test_correction_then_reads_just_the_accepted_entries_and_an_undo_takes_them_away(clicked, weaksup, export):
    weaksup("correct", "shop")
    before = export("dictionary"), export("samples")
    chosen = ids(clicked, "tapas", "harlem")
    assert [candidates.accept(clicked, chosen, type_id=ProjectTypes(clicked).ids["merchant"]) for _ in "12"] == [2, 0]
    assert "read 2 entries" in weaksup("correct", "shop")
    assert export("samples") != before[1]
    candidates.undo(clicked, chosen)
    assert (export("dictionary"), export("samples")) == before
    assert weaksup("accept", "shop", "--min-score", 0) == "Accepted 4 candidates.\n"


def test_candidates_follow_a_merged_type_and_a_rejection_outlives_its_type(clicked, weaksup, file, export):
    [spare] = create_types(clicked, ["spare"])
    clicked.candidates.filter(text="gumbo").update(type=spare)
    candidates.reject(clicked, ids(clicked, "gumbo"))
    delete_type(spare)
    merge_types(*(clicked.types.get(name=name) for name in ("place", "dish")))
    assert {one["type"] for one in export("candidates")} == {"dish"}
    weaksup("mine", "shop", file(LOG), "--clicks")
    assert {one["text"] for one in export("candidates")} == {"tapas", "harlem", "bowery"}


def test_the_api_mines_decides_and_structures_queries(seeded, api, work, member, monkeypatch):  # noqa: F811
    def predict(types, version, texts, matching=None):
        return [
            [(*span, "model", 1) for span in with_type_ids(some)]
            for some in LoadedModel(version).engine_on_ids().predict(texts)
        ]

    monkeypatch.setattr(client, "predict", predict)
    manager = api()
    assert "query" not in manager.post("/predict", texts=["ramen"]).json()["predictions"][0]
    log = SimpleUploadedFile("clicks.csv", LOG.encode())
    assert manager.client.post(f"{manager.base}/mine", {"file": log, "field": "menu=dish"}).status_code == 202
    work()
    changed = manager.client.patch(f"{manager.base}/fields", {"fields": {"area": "place"}}, "application/json")
    assert changed.json() == {"fields": {"area": "place", "menu": "dish", "name": None}}
    first = manager.get("/candidates", limit=1).json()
    assert (first["items"][0]["text"], first["next"]) == ("tapas", 1)
    decision = {"action": "accept", "ids": [first["items"][0]["id"]], "type": "merchant"}
    assert api(Role.REVIEWER).post("/candidates/decisions", **decision).json() == {"count": 1}
    [prediction] = manager.post("/predict", texts=["ramen near soho"]).json()["predictions"]
    assert [(one["text"], one["fields"]) for one in prediction["query"]["clauses"]] == [
        ("ramen", ["menu"]),
        ("soho", ["area"]),
    ]
    assert (
        "menu:</code> ramen" in member().post(reverse("playground", args=[seeded.pk]), {"text": "ramen near soho"}).text
    )
