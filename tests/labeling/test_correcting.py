import pytest
from django.core.management import CommandError
from django.urls import reverse

from labeling.corpus import selectors
from labeling.datasets.entries import delete_entry, save_entry
from labeling.datasets.loads import undo_load
from labeling.projects.models import Role
from labeling.projects.types import ProjectTypes
from labeling.proposals.tasks import correct
from labeling.proposals.whole_shares import whole_shares
from labeling.review.bulk import approve_group
from labeling.review.groups import SampleGroup
from tests import toy
from tests.labeling.review_client import decide
from weaksup.splits import UNSEEN_KEY_LIMIT, text_key

ELIGIBLE = [text for text in toy.MISREAD if text_key(text) >= UNSEEN_KEY_LIMIT]


def test_each_misread_entry_outside_the_unseen_slice_makes_one_sample(seeded, weaksup, export, monkeypatch):
    monkeypatch.setattr(correct, "ENTRIES_PER_CHUNK", 7)
    weaksup("correct", "shop")
    samples = export("samples")
    assert set(ELIGIBLE) < set(toy.MISREAD)
    assert sorted(sample["text"] for sample in samples if sample["text"] in toy.MISREAD) == sorted(ELIGIBLE)
    assert seeded.jobs.first().chunks.count() > 3
    for sample in samples:
        assert (sample["state"], sample["model"]) == ("pending", 1)
        assert sample["prediction"] != sample["spans"]
        assert [(span["start"], span["end"]) for span in sample["spans"]] == [(0, len(sample["text"]))]
        assert all(0 < correction["ratio"] <= 1 for correction in [sample, *sample["rivals"]])


def test_a_limit_takes_the_most_frequent_of_each_type_and_the_next_run_goes_on(seeded, load, weaksup, export):
    load("dictionary", "text,type,frequency\nfirst a,new,90\nfirst b,new,80\nsecond,other,70\n")
    weaksup("correct", "shop", "--limit", 4)
    assert {"first a", "second"} <= {sample["text"] for sample in export("samples")} - {"first b"}
    assert "first b" not in {sample["text"] for sample in export("samples")}
    weaksup("correct", "shop", "--limit", 4)
    assert "first b" in {sample["text"] for sample in export("samples")}


def test_an_unchanged_model_reads_only_new_entries(corrected, load, weaksup):
    assert "already read every entry" in weaksup("correct", "shop")
    load("dictionary", "text,type\nbest tacos,merchant\n")
    assert "read 1 entries" in weaksup("correct", "shop")


def test_a_types_entries_are_corrected_in_part_once_the_gold_shows_that_they_have_parts(seeded, load, weaksup, export):
    queries = [f"[{dish}|merchant] [{place}|place]" for dish in toy.DISHES for place in toy.PLACES]
    load("train", toy.jsonl(queries + [f"at {query}" for query in queries]))
    weaksup("correct", "shop")
    assert min(len(sample["spans"]) for sample in export("samples") if sample["text"] in toy.MISREAD) == 2


def test_decisions_show_that_entries_have_parts_and_bulk_approvals_show_nothing(corrected, member):
    types, annotator = ProjectTypes(corrected), member(Role.ANNOTATOR)
    for text in ELIGIBLE[:15]:
        decide(annotator, corrected.samples.get(text=text), spans=[(0, text.index(" "), "merchant")])
    approve_group(corrected, SampleGroup())
    assert whole_shares(types)[str(types.ids["merchant"])] == pytest.approx(10 / 25, abs=0.005)


def test_a_text_with_several_types_agrees_if_one_of_them_is_predicted(corrected, load, weaksup):
    load("dictionary", f"text,type\n{ELIGIBLE[0].upper()},dish\n")
    weaksup("correct", "shop", "--strategy", "partial")
    assert [sample.state for sample in corrected.samples.filter(text=ELIGIBLE[0])] == ["retired"]


def test_a_newer_model_supersedes_only_what_nobody_decided_or_holds(corrected, add_version, weaksup, member):
    annotator = member(Role.ANNOTATOR)
    rejected, held, in_bulk, pending = corrected.samples.order_by("pk")[:4]
    decide(annotator, rejected, "reject")
    annotator.get(reverse("sample", args=[corrected.pk, held.pk]))
    corrected.samples.exclude(pk=held.pk).update(held_until=None)
    approve_group(corrected, SampleGroup())
    corrected.samples.filter(pk__in=[held.pk, pending.pk]).update(state="pending", bulk=None)
    add_version()
    weaksup("correct", "shop")

    def history(sample):
        return list(corrected.samples.filter(key=sample.key).order_by("pk").values_list("state", "version__number"))

    assert history(rejected) == [("rejected", 1)]
    assert history(held) == [("pending", 1)]
    assert history(in_bulk) == history(pending) == [("superseded", 1), ("pending", 2)]


def test_approvals_that_a_newer_model_agrees_with_stay(corrected, add_version, weaksup, monkeypatch):
    approved = approve_group(corrected, SampleGroup()).count - 1
    corrected.samples.filter(pk=corrected.samples.first().pk).update(state="pending", bulk=None)
    add_version()
    monkeypatch.setattr(correct, "correct", lambda *_, **__: [])
    weaksup("correct", "shop")
    assert sorted(corrected.samples.values_list("state", flat=True)) == ["approved"] * approved + ["superseded"]


def test_editing_or_deleting_an_entry_retires_its_samples(corrected, weaksup):
    approve_group(corrected, SampleGroup())
    renamed, deleted, recounted = (selectors.entries(corrected).get(text=text) for text in ELIGIBLE[:3])
    save_entry(corrected, renamed, text="best tacos", type=renamed.type, frequency=1)
    delete_entry(deleted)
    save_entry(corrected, recounted, text=recounted.text, type=recounted.type, frequency=99)
    assert [corrected.samples.get(text=text).state for text in ELIGIBLE[:3]] == ["retired", "retired", "approved"]
    assert "read 1 entries" in weaksup("correct", "shop")


def test_an_entry_edited_while_the_model_reads_it_makes_no_stale_sample(seeded, weaksup, monkeypatch):
    original = correct.correct

    def meddle(*arguments, **options):
        delete_entry(selectors.entries(seeded).get(text=ELIGIBLE[0]))
        return original(*arguments, **options)

    monkeypatch.setattr(correct, "correct", meddle)
    weaksup("correct", "shop")
    assert list(seeded.samples.filter(text__in=ELIGIBLE[:2]).values_list("text", flat=True)) == [ELIGIBLE[1]]


def test_undoing_the_dictionarys_load_retires_its_samples(corrected):
    undo_load(corrected.loads.first())
    assert set(corrected.samples.values_list("state", flat=True)) == {"retired"}


def test_correction_with_no_model_says_what_to_do(loaded, weaksup):
    with pytest.raises(CommandError, match="Train the seed model first"):
        weaksup("correct", "shop")


def test_undoing_a_load_keeps_decisions_on_the_texts_other_types(corrected, load, member):
    decide(member(), corrected.samples.get(text=ELIGIBLE[0]), "reject")
    load("dictionary", f"text,type\n{ELIGIBLE[0]},place\n")
    undo_load(corrected.loads.first())
    assert corrected.samples.get(text=ELIGIBLE[0]).state == "rejected"
