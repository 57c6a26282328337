import json

from weaksup.errors import LineError, WeaksupError
from weaksup.messages import Message, message_from_json, message_to_json


def test_a_stored_phrase_is_translated_all_through_except_for_its_values():
    phrase = LineError(1200, WeaksupError("{text} has {count:,} rows", text="{line} rows", count=1200).message).message
    stored = message_from_json(json.loads(json.dumps(message_to_json(phrase))))
    assert stored == phrase == "line 1200: {line} rows has 1,200 rows"
    assert stored.translated(lambda template: template.replace("rows", "行")) == "line 1200: {line} rows has 1,200 行"


def test_braces_are_text_in_a_phrase_with_no_values():
    assert Message('{"text": 1}').translated(str) == '{"text": 1}'
