import re
import shutil
import subprocess
from pathlib import Path

from django.core.management import call_command
from django.urls import reverse

from tests.processes.services import program

ROOT = Path(__file__).parents[2]
CATALOGUE = Path("labeling/locale/zh_Hans/LC_MESSAGES/django.po")


def test_every_text_is_translated_with_its_placeholders_and_compiled(tmp_path, monkeypatch, settings):
    msgfmt = program("msgfmt")
    for folder in ("labeling", "weaksup", "templates"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("commands", "command.py"))
    monkeypatch.chdir(tmp_path)
    settings.LOCALE_PATHS = [tmp_path / "labeling/locale"]
    call_command("makemessages", "--locale=zh_Hans", "--no-wrap", verbosity=0)
    pairs = re.findall(r'^msgid "(.+)"\nmsgstr "(.*)"$', CATALOGUE.read_text(), re.MULTILINE)
    assert len(pairs) > 700

    def marks(text):
        return sorted(re.findall(r"{.*?}|<.*?>", text))

    assert [english for english, chinese in pairs if not chinese or marks(english) != marks(chinese)] == []
    compiled = subprocess.run([msgfmt, "--output-file=-", ROOT / CATALOGUE], capture_output=True, check=True).stdout
    assert compiled == (ROOT / CATALOGUE).with_suffix(".mo").read_bytes(), "run `make messages`"


def test_each_reader_gets_stored_messages_in_their_own_language(loaded, load, member):
    client, url = member(), reverse("jobs", args=[loaded.pk])
    assert "60 new. New types: dish, merchant, place." in client.get(url).text
    assert "60 条新增。新类型：dish, merchant, place。" in client.get(url, headers={"Accept-Language": "zh-CN"}).text
    client.post(reverse("language"), {"language": "zh-hans"})
    assert (
        "类型 &#x27;dish&#x27; 已存在。"
        in client.post(reverse("types", args=[loaded.pk]), {"name": "dish"}, follow=True).text
    )
