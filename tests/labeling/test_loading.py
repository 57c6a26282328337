import io
import re

import pytest
from django.core.management import CommandError, call_command

from labeling.corpus import editing, selectors, staging
from labeling.corpus.models import DictionaryEntry
from labeling.datasets.entries import delete_entry, save_entry
from labeling.datasets.loads import undo_load
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes, change_type
from tests import toy
from tests.labeling.review_client import decide, reloaded
from weaksup.errors import WeaksupError
from weaksup.spans import Record, Span


def test_gold_comes_out_exactly_as_it_went_in(load, weaksup):
    content = toy.jsonl(["Hi\r\n[Oslo|place]", "  [Oslo|place]", "𠮷野家 [Tokyo|place]", Record("nothing here", (), 7)])
    load("train", content)
    assert weaksup("export", "shop", "train") == content


def test_unsplit_gold_is_divided_with_case_variants_together(load, export):
    load("gold", toy.jsonl([*toy.gold(), *(Record(item.text.upper(), item.spans) for item in toy.gold())]))
    train, dev = ({item["text"].lower() for item in export(split)} for split in ("train", "dev"))
    assert len(train) > len(dev) > 0
    assert not train & dev
    assert export("test") == []


@pytest.mark.parametrize(
    ("kind", "content"),
    [("gold", toy.jsonl(toy.gold())), ("dictionary", toy.dictionary_tsv()), ("queries", "a\nb\na\n")],
)
def test_loading_a_file_twice_changes_nothing(kind, content, load, export, project):
    load(kind, content)
    first = export(kind)
    assert "already" in load(kind, content)
    assert export(kind) == first
    assert project.loads.count() == 1


def test_repeated_queries_add_up_and_an_undo_takes_them_off_again(load, export, project):
    load("queries", "ramen\ntacos\nramen\n")
    load("queries", "ramen\t5\nsushi\n")
    assert {item["text"]: item.get("frequency") for item in export("queries")} == {
        "ramen": 7,
        "tacos": None,
        "sushi": None,
    }
    undo_load(project.loads.first())
    assert export("queries") == [{"text": "ramen", "frequency": 2}, {"text": "tacos"}]


def test_a_later_file_relabels_gold_but_not_what_a_person_edited(load, export, project):
    load("train", toy.jsonl(["[joes|dish]", "[soho|dish]"]))
    editing.label_query(selectors.queries(project, "train").get(text="soho"), spans=[], split="train")
    assert "1 updated, 1 kept as edited" in load("train", toy.jsonl(["[joes|merchant]", "[soho|merchant]"]))
    assert {item["text"]: len(item["spans"]) for item in export("train")} == {"joes": 1, "soho": 0}
    assert export("train")[-1]["spans"][0]["label"] == "merchant"


def test_a_text_labelled_in_two_ways_keeps_both(load, export):
    assert "more than one way" in load("train", toy.jsonl(["[joes|dish]", "[joes|merchant]"]))
    assert len(export("train")) == 2


def test_a_bad_file_leaves_the_project_as_it_was(load, export, project):
    load("train", toy.jsonl(["[ramen|dish]"]))
    with pytest.raises(CommandError, match=r"train\.txt, line 2: .*does not fit"):
        load("train", toy.jsonl(["[soho|place]", Record("a", (Span(0, 9, "place"),))]))
    assert len(export("train")) == project.loads.count() == project.types.count() == 1


def test_a_bad_first_file_leaves_no_project(weaksup, file):
    with pytest.raises(CommandError, match="line 1"):
        weaksup("load", "new", "train", file("{}"))
    assert not Project.objects.exists()


def test_staged_rows_and_types_are_unseen_and_a_crash_leaves_none(load, export, project, monkeypatch):
    load("dictionary", "text,type,frequency\nramen,dish,2\n")
    before, while_staged = export("dictionary"), []

    def crash(*_):
        while_staged.extend([export("dictionary"), [entity_type.name for entity_type in ProjectTypes(project)]])
        with pytest.raises(WeaksupError, match="being loaded"):
            editing.add_query(project, "tacos")
        raise OSError("disk full")

    monkeypatch.setattr(staging, "publish", crash)
    with pytest.raises(CommandError, match="disk full"):
        load("dictionary", "text,type,frequency\nramen,dish,9\njoes,merchant,1\n")
    assert while_staged == [before, ["dish"]]
    assert export("dictionary") == before
    assert DictionaryEntry.objects.count() == project.types.count() == 1


def test_undo_removes_a_loads_rows_and_types_but_not_peoples_edits(load, export, project):
    load("dictionary", "text,type,frequency\nramen,dish,2\n")
    load("dictionary", "text,type,frequency\nramen,dish,9\njoes,merchant,1\n")
    ramen = selectors.entries(project).get(text="ramen")
    save_entry(project, ramen, text="ramen", type=ramen.type, frequency=50)
    with pytest.raises(WeaksupError, match="only the latest"):
        undo_load(project.loads.last())
    undo_load(project.loads.first())
    assert export("dictionary") == [{"text": "ramen", "type": "dish", "frequency": 50}]
    assert [entity_type.name for entity_type in project.types.all()] == ["dish"]


def test_a_type_that_differs_only_in_case_is_pointed_out(load):
    load("train", toy.jsonl(["[ramen|dish]"]))
    assert "Dish and dish are now separate types" in load("dictionary", "text,type\ntacos,Dish\n")


def test_a_column_of_names_taken_for_types_is_refused(load):
    with pytest.raises(CommandError, match="over 200 types"):
        load("dictionary", "text,type\n" + "".join(f"shop,name {number}\n" for number in range(300)))


def test_replacing_a_dictionary_keeps_peoples_edits_and_decisions_and_can_be_undone(corrected, load, export, member):
    types, before = ProjectTypes(corrected), export("dictionary")
    decided, pending = corrected.samples.all()[:2]
    decide(member(), decided)
    ramen, tacos = (selectors.entries(corrected).get(text=text) for text in ("ramen", "tacos"))
    save_entry(corrected, ramen, text="ramen", type=types.by_id[types.ids["place"]], frequency=5)
    delete_entry(tacos)
    change_type(types.by_id[types.ids["dish"]], name="food", colour="red")
    edited = export("dictionary")
    summary = load("dictionary", "text,type,city\nramen,dish,\ntacos,dish,\npizza,dish,Rome\nudon,dish,\n", "--replace")
    assert f"1 new, 2 kept as edited here, 1 updated, {len(before) - 3} removed. dish was loaded as food." in summary
    assert export("dictionary") == [
        {"text": "ramen", "type": "place", "frequency": 5},
        {"text": "pizza", "type": "food", "city": "Rome"},
        {"text": "udon", "type": "food"},
    ]
    assert (reloaded(decided).state, reloaded(pending).state) == ("approved", "retired")
    undo_load(corrected.loads.first())
    assert (export("dictionary"), reloaded(decided).state) == (edited, "approved")


def test_a_replacement_that_only_removes_is_a_load_too(load, export):
    load("dictionary", "text,type\nramen,dish\ntacos,dish\n")
    load("dictionary", "text,type\nramen,dish\n", "--replace")
    assert export("dictionary") == [{"text": "ramen", "type": "dish"}]


def test_one_types_list_replaces_only_that_type(load, export):
    load("dictionary", "text,type\nramen,dish\nOslo,city\n")
    load("dictionary", "udon\n", "--type", "dish", "--replace")
    assert [entry["text"] for entry in export("dictionary")] == ["Oslo", "udon"]


def test_gold_that_a_person_moved_or_deleted_does_not_come_back(load, export, project):
    content = toy.jsonl(["[joes|dish]", "[soho|dish]"])
    load("train", content)
    moved, deleted = selectors.queries(project, "train")
    editing.label_query(moved, spans=[], split="dev")
    editing.delete_row(deleted)
    assert "1 left in another split, 1 kept as edited" in load("train", content)
    assert export("gold") == [{"text": "joes", "spans": [], "split": "dev"}]


def test_a_projects_own_query_export_changes_nothing(load, weaksup):
    load("queries", "ramen\ntacos\n")
    load("queries", "ramen\n")
    assert "nothing changed" in load("queries", weaksup("export", "shop", "queries"))


def test_repeats_far_apart_in_a_file_are_merged(load, export):
    load("queries", "ramen\n" + "".join(f"query {number}\n" for number in range(5_000)) + "ramen\t4\n")
    assert (export("queries")[0], len(export("queries"))) == ({"text": "ramen", "frequency": 5}, 5_001)


def test_the_good_rows_load_and_the_rest_are_listed(project, file, export):
    errors, path = io.StringIO(), file("text,type\nramen,dish\n=tacos\nudon,Dish\n", "a.csv")
    call_command(
        "load", "shop", "dictionary", path, "--skip-bad", "--rename", "Dish=dish", stdout=io.StringIO(), stderr=errors
    )
    assert export("dictionary") == [{"text": "ramen", "type": "dish"}, {"text": "udon", "type": "dish"}]
    assert re.fullmatch(r"file,place,cause,row\na.csv,line 3,.*has no type.*,'=tacos\n", errors.getvalue())


def test_an_export_says_what_its_format_cannot_hold(load):
    load("train", toy.jsonl([Record("two  spaces", (), 3), "plain"]))
    errors = io.StringIO()
    call_command("export", "shop", "train", "--format", "conll", stdout=io.StringIO(), stderr=errors)
    assert errors.getvalue().splitlines() == [
        "CoNLL cannot hold exact spacing. Rows affected: 1.",
        "CoNLL cannot hold frequencies. Rows affected: 1.",
    ]


def test_exported_samples_are_no_gold_unless_a_person_approved_them(corrected, member, weaksup, file):
    approved = corrected.samples.first()
    decide(member(), approved)
    weaksup("approve", "shop", "--min-ratio", 0)
    weaksup("load", "copy", "train", file(weaksup("export", "shop", "samples")))
    assert [item["text"] for item in toy.parse_lines(weaksup("export", "copy", "train"))] == [approved.text]
    with pytest.raises(CommandError, match="never annotated"):
        weaksup("load", "copy", "train", file(weaksup("export", "shop", "samples", "--format", "label-studio")))


def test_an_export_that_a_format_cannot_hold_leaves_the_output_as_it_was(load, weaksup, tmp_path):
    load("queries", '{"text": "a"}\n{"text": "two\\nlines"}\n')
    output = tmp_path / "queries.tsv"
    output.write_text("earlier")
    with pytest.raises(CommandError, match="line break"):
        weaksup("export", "shop", "queries", "-o", output)
    assert output.read_text() == "earlier"


def test_exported_gold_keeps_its_splits_in_another_project(load, weaksup, file):
    load("test", toy.jsonl(toy.gold()[:20]))
    load("train", toy.jsonl(toy.gold()[20:]))
    weaksup("load", "copy", "gold", file(weaksup("export", "shop", "gold")))
    assert weaksup("export", "copy", "test") == toy.jsonl(toy.gold()[:20])
