import math

import pytest
from django.urls import reverse

from labeling.projects.models import Role
from labeling.projects.types import ProjectTypes
from labeling.review import audits, bulk, team
from labeling.review.groups import SampleGroup
from labeling.review.models import Decision
from labeling.training import data
from tests import toy
from tests.labeling.review_client import act, add_sample, decide, lease, reloaded


@pytest.fixture
def ids(seeded):
    """Of the types, in a project with four samples in three patterns."""
    ids = ProjectTypes(seeded).ids
    for marked, predicted_type, ratio in [
        ("[兄弟烧烤|merchant]", "dish", 0.5),
        ("[Star KTV|merchant] [soho|place]", "dish", 0.02),
        ("[100%|place]", "dish", None),
        ("[udon|dish]", None, 0.8),
    ]:
        record = toy.record(marked)
        pattern = {"predicted_type": ids.get(predicted_type, 0), "target_type": ids[record.spans[0].label]}
        add_sample(seeded, record, log_ratio=ratio and math.log(ratio), **pattern)
    return ids


@pytest.fixture
def samples_page(project, member):
    return lambda **filters: member().get(reverse("samples", args=[project.pk]), filters).context


def texts(context):
    return [sample.text for _, samples in context["sections"] for sample in samples]


def test_correction_records_what_the_model_said_and_the_dictionary_wants(corrected):
    types = ProjectTypes(corrected)
    for sample in corrected.samples.all():
        lost = [type_id for *_, type_id in sample.prediction if [*_, type_id] not in sample.proposal]
        assert (
            sample.predicted_type in lost or sample.predicted_type == len(lost) == 0,
            types.name(sample.target_type),
        ) == (True, "merchant")


def test_the_samples_page_groups_by_pattern_and_filters(ids, samples_page):
    assert [(pattern, len(samples)) for pattern, samples in samples_page()["sections"]] == [
        ((ids["dish"], ids["merchant"], 2), 2),
        ((0, ids["dish"], 1), 1),
        ((ids["dish"], ids["place"], 1), 1),
    ]
    assert texts(samples_page(predicted_type=0, target_type=ids["dish"])) == ["udon"]
    assert texts(samples_page(type=ids["place"])) == ["Star KTV soho", "100%"]
    assert texts(samples_page(min_ratio=0.5)) == ["udon", "兄弟烧烤"]
    assert [texts(samples_page(text=sought)) for sought in ("烧烤", "ｋｔＶ", "%")] == [
        ["兄弟烧烤"],
        ["Star KTV soho"],
        ["100%"],
    ]
    assert texts(samples_page(state="approved")) == texts(samples_page(origin="query")) == []


def test_a_bar_of_the_histogram_counts_what_its_threshold_would_take(ids, samples_page):
    bars = samples_page(min_ratio=0.4)["bars"]
    assert [(bar.low, bar.size) for bar in bars if bar.size] == [(0, 1), (0.01, 1), (0.4, 1), (0.7, 1)]
    assert [bar.from_here for bar in bars] == [samples_page(min_ratio=bar.low)["size"] for bar in bars]


def test_a_page_approves_the_ticked_flags_the_unticked_and_leaves_what_a_colleague_decided(ids, project, member):
    right, wrong, taken, elsewhere = project.samples.order_by("pk")
    decide(member(Role.ANNOTATOR), taken, "reject")
    for _ in range(2):
        fields = {"shown": [right.pk, wrong.pk, taken.pk], "ticked": [right.pk, taken.pk]}
        member(Role.REVIEWER).post(reverse("approve-page", args=[project.pk]), fields)
    assert [reloaded(s).state for s in (right, wrong, taken, elsewhere)] == [
        "approved",
        "flagged",
        "rejected",
        "pending",
    ]
    assert (project.bulk_approvals.get().count, wrong.decisions.count()) == (1, 1)


def test_an_untick_outranks_an_earlier_bulk_approval_and_is_undone_with_its_page(ids, project, member):
    wrong, right, *_ = project.samples.order_by("pk")
    bulk.approve_group(project, SampleGroup(text=wrong.text))
    fields = {"shown": [wrong.pk, right.pk], "ticked": [right.pk]}
    member(Role.REVIEWER).post(reverse("approve-page", args=[project.pk]), fields)
    assert (reloaded(wrong).state, team.recent_work(project)) == ("flagged", [])
    page, earlier = project.bulk_approvals.all()
    bulk.undo(page)
    assert (reloaded(wrong).state, reloaded(wrong).bulk, reloaded(right).state) == ("approved", earlier, "pending")


def test_a_bulk_approval_leaves_a_sample_leased_to_its_holder(ids, project, member):
    annotator = member(Role.ANNOTATOR)
    [held] = lease(annotator, project)
    bulk.approve_group(project, SampleGroup())
    assert act(annotator, project, "deal", want=0, have=[held.pk])["lost"] == []
    assert (decide(annotator, held, spans=[]), reloaded(held).spans, reloaded(held).bulk) == (None, [], None)


def test_an_audit_speaks_only_for_what_it_could_draw_and_bulk_approval_judges_nothing(ids, project, member):
    reviewer = member(Role.REVIEWER)
    bulk.approve_group(project, SampleGroup(min_ratio=0.5))
    reviewer.post(reverse("start-audit", args=[project.pk]), {"size": 1})
    audit = project.audits.get()
    bulk.undo(project.bulk_approvals.get())
    assert audits.count_remaining(audit, ProjectTypes(project)) == (1, True)
    bulk.approve_group(project, SampleGroup())
    assert (
        audits.audit_result(audit, ProjectTypes(project)).unjudged
        == len(lease(reviewer, project, f"audit={audit.pk}"))
        == 1
    )


def test_bulk_approval_goes_by_ratio_and_is_undone_as_a_whole(ids, project, member):
    overruled, _, unscored, _ = project.samples.order_by("pk")
    assert bulk.approve_group(project, SampleGroup(min_ratio=0.5)).count == 2
    assert not Decision.objects.exists()
    decide(member(Role.ANNOTATOR), overruled)
    assert bulk.undo(project.bulk_approvals.get()) == 1
    assert list(project.samples.filter(state="approved")) == [overruled]
    assert unscored not in SampleGroup(min_ratio=1e-9).samples(ProjectTypes(project))
    assert unscored in SampleGroup().samples(ProjectTypes(project))


def test_a_group_is_approved_as_it_was_when_it_was_shown(ids, project, samples_page, member):
    shown = samples_page()
    late = add_sample(project, toy.record("[late|dish]"))
    member(Role.REVIEWER).post(reverse("bulk", args=[project.pk]), {"up_to": shown["up_to"]})
    assert list(project.samples.filter(state="pending")) == [late]


def test_queries_approved_in_bulk_train_but_are_no_gold_and_blind_ones_cannot_be(seeded, export):
    query, _ = (add_sample(seeded, toy.record(f"[{origin}|dish]"), origin=origin) for origin in ("query", "blind"))
    assert [bulk.approve_group(seeded, SampleGroup(origin=origin)).count for origin in ("entry", "query", "blind")] == [
        0,
        1,
        0,
    ]
    assert (len(export("train")), list(data.approved_samples(seeded))) == (60, [query])


def test_an_audit_measures_a_groups_precision_and_then_approves_the_rest(corrected, member):
    reviewer, population = member(Role.REVIEWER), corrected.samples.count()
    reviewer.post(reverse("start-audit", args=[corrected.pk]), {"size": 10})
    audit = corrected.audits.get()
    url, late = reverse("audit", args=[corrected.pk, audit.pk]), add_sample(corrected, toy.record("[late|dish]"))
    for verdict in [{"action": "reject"}, {"spans": []}, *[{}] * 8]:
        assert "Judge all" in reviewer.post(url, follow=True).text
        sample = lease(reviewer, corrected, f"audit={audit.pk}")[0]
        assert sample.pk in audit.drawn
        decide(reviewer, sample, **verdict)
    page = reviewer.get(url).context
    assert (page["result"].precision, round(page["low"], 4), round(page["high"], 4)) == (0.8, 0.4902, 0.9433)
    reviewer.post(url)
    assert (corrected.bulk_approvals.get(audit=audit).count, reloaded(late).state) == (population - 10, "pending")
