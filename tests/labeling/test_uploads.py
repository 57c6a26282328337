import gzip

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from labeling.corpus.models import DictionaryEntry
from tests import toy


@pytest.fixture
def manager(member):
    return member()


@pytest.fixture
def upload(project, manager):
    """Gives the address of the preview."""

    def send(kind, content, name="../mine.csv"):
        file = SimpleUploadedFile(name, content if isinstance(content, bytes) else content.encode())
        return manager.post(reverse("load", args=[project.pk]), {"kind": kind, "upload": file}).url

    return send


def test_the_preview_stores_nothing_and_shows_types_duplicates_and_problems(project, load, upload, manager):
    load("dictionary", "text,type\nramen,dish\n")
    page = manager.get(upload("dictionary", "text,type\nramen,dish\nudon,Dish\nudon,Dish\ntacos\njoes,shop\n"))
    preview = page.context["preview"]
    assert (preview["format"], preview["rows"], preview["repeats"], preview["known"]) == ("csv", 4, 1, 1)
    assert (page.context["new_names"], list(page.context["twins"])) == (["Dish", "shop"], [("Dish", "dish")])
    assert "line 5" in page.text
    assert preview["encoding"] == "ascii"
    assert DictionaryEntry.objects.count() == project.types.count() == 1


def test_the_good_rows_load_under_the_types_chosen_with_a_report_of_the_rest(
    project, load, upload, manager, work, export
):
    load("dictionary", "text,type\nramen,dish\n")
    url = upload("dictionary", b"text,type\nudon,Dish\ntacos\n")
    stored = project.uploads.get().file
    manager.post(url, {"action": "load-good", "rename": "Dish"})
    assert manager.post(url, {"action": "load-good"}).url == reverse(
        "job", args=[project.pk, project.jobs.get(kind="load", state="queued").pk]
    )
    work()
    assert export("dictionary")[1:] == [{"text": "udon", "type": "dish"}]
    report = manager.get(reverse("left-out", args=[project.pk, project.jobs.first().pk]))
    assert b"mine.csv,line 3," in report.getvalue()
    assert not default_storage.exists(stored)


def test_columns_are_mapped_where_the_headings_say_nothing(project, upload, manager, work, export):
    url = upload("dictionary", "Sort,Shop,Visits\n" + "".join(f"cafe,shop {number},7\n" for number in range(12)))
    assert "cannot tell whether" in manager.get(url).text
    manager.post(url, {"text_column": 2, "type_column": 1, "frequency_column": "", "header": "on"})
    manager.post(url, {"action": "load"})
    work()
    assert export("dictionary")[0] == {"text": "shop 0", "type": "cafe", "Visits": "7"}


def test_a_packed_file_is_previewed_by_a_job_with_its_spans_drawn(upload, manager, work):
    url = upload("gold", gzip.compress(toy.jsonl(["🍜 in [Oslo|city]"]).encode()), "gold.gz")
    assert manager.get(url).context["preview"] is None
    work()
    assert '>Oslo<span class="span-type">city<' in manager.get(url).text


def test_a_whole_load_with_a_bad_row_fails_and_a_discarded_file_is_deleted(project, upload, manager, work):
    manager.post(upload("dictionary", "text,type\nramen,dish\ntacos\n"), {"action": "load"})
    work()
    job = project.jobs.get()
    assert (job.state, job.can_retry, DictionaryEntry.objects.count()) == ("failed", False, 0)
    url = upload("queries", "ramen")
    stored = project.uploads.get().file
    manager.post(url, {"action": "discard"})
    assert not any(map(default_storage.exists, (stored, job.params["upload"])))
