"""Pattern rules run on RE2, whose time is linear in the text, so no pattern can hang a worker."""

from collections.abc import Iterable, Iterator

import re2

from weaksup.errors import WeaksupError
from weaksup.spans import Span, checked_spans, overlay

MAX_PATTERN_LENGTH = 500


class Rule:
    """A rule labels whatever its pattern matches, ignoring case, or only the first group if the pattern has one."""

    def __init__(self, pattern: str, label: str) -> None:
        if len(pattern) > MAX_PATTERN_LENGTH:
            raise WeaksupError("A pattern can have {limit} characters.", limit=MAX_PATTERN_LENGTH)
        options = re2.Options()
        options.case_sensitive, options.log_errors = False, False
        try:
            self._compiled = re2.compile(pattern, options)
        except re2.error as error:
            cause = error.args[0].decode(errors="replace")
            raise WeaksupError(
                "The pattern is not valid: {cause}. RE2 has no look-around or back-references.", cause=cause
            ) from None
        self.label = label

    def spans(self, text: str) -> Iterator[Span]:
        for match in self._compiled.finditer(text):
            start, end = match.span(min(1, self._compiled.groups))
            if text[start:end].strip():
                yield from checked_spans(text, [Span(start, end, self.label)])


def rule_spans(rules: Iterable[Rule], text: str) -> list[Span]:
    """Return the spans that the rules match. Where rules overlap, the earlier one wins."""
    spans: list[Span] = []
    for rule in rules:
        spans = overlay(list(rule.spans(text)), spans)
    return spans
