import pytest
from django.core.management import CommandError
from django.urls import reverse

from labeling.registry import versions
from weaksup.tagger_specs import TAGGERS, tagger_class


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    for name in TAGGERS:
        monkeypatch.setattr(tagger_class(name), "step_multiplier", 1)


def test_the_button_queues_a_job_for_each_tagger_and_none_takes_over(seeded, member, work, encoder):
    manager, url = member(), reverse("compare", args=[seeded.pk])
    manager.user.is_superuser = True
    manager.user.save()
    for _ in range(2):
        manager.post(url, {"taggers": ["idcnn", "lattice"], "encoder": encoder})
    assert [job.lane for job in manager.get(url).context["jobs"]] == ["", ""]
    work()
    page = manager.get(url).context
    assert {summary.version.design.tagger for summary in page["compared"]} == {"transformer", "idcnn", "lattice"}
    assert [len(point["reach"]) for point in page["speed_chart"]["points"]] == [2, 2, 2]
    for summary in page["compared"]:
        low, high = summary.scores["dev"]["interval"]
        assert low <= summary.scores["dev"]["f1"] <= high
    assert versions.active_version(seeded).number == 1
    assert seeded.versions.last().trained_on["entries"] > 0


def test_a_tagger_that_scores_no_path_says_why_it_cannot_correct(loaded, weaksup, member, encoder):
    table = weaksup("compare", "shop", "--tagger", "stack-lstm", "--encoder", encoder).splitlines()
    assert (len(table), table[1].split()[0], table[1].split()[-1]) == (2, "v1", "stack-lstm")
    with pytest.raises(CommandError, match="v1 cannot correct the dictionary: it makes one prediction step by step"):
        weaksup("correct", "shop")
    for page in ("train", "correct"):
        assert "it makes one prediction step by step" in member().get(reverse(page, args=[loaded.pk])).text


def test_generated_queries_are_marked_and_browsed_and_never_become_gold(seeded, weaksup, member, export):
    gold = export("gold")
    weaksup("finetune", "shop", "--augment")
    version = seeded.versions.last()
    texts = {text for text, _ in versions.generated(version)}
    assert len(texts) == version.trained_on["generated"] > 0
    assert texts.isdisjoint(record["text"] for record in gold)
    assert export("gold") == gold
    assert "<mark" in member().get(reverse("generated", args=[seeded.pk, 2])).text


@pytest.mark.parametrize("choices", [{"tagger": "spacy", "pipeline": "any"}, {"tagger": "bilstm", "vectors": "/a"}])
def test_only_an_administrator_names_a_file_or_a_pipeline(loaded, member, choices):
    assert "Only an administrator" in member().post(reverse("train", args=[loaded.pk]), choices, follow=True).text
    assert not loaded.jobs.filter(kind="train").exists()
