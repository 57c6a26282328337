"""A browser counts offsets in UTF-16 units, in which an emoji or a rare character takes two."""

from itertools import accumulate

from weaksup.tokens import tokenize

Range = tuple[int, int]


def has_wide_characters(text: str) -> bool:
    return not text.isascii() and max(text) > "\uffff"


def from_utf16(text: str, start: object, end: object) -> Range | None:
    """Convert UTF-16 offsets to code points. Return None if they are outside the text or split a character."""
    units = accumulate((1 + (character > "\uffff") for character in text), initial=0)
    points: dict[object, int] = {unit: point for point, unit in enumerate(units)}
    if isinstance(start, int) and isinstance(end, int) and start in points and end in points:
        return points[start], points[end]
    return None


def boundary_score(text: str, start: int, end: int) -> int:
    """Count the offsets that are on a token boundary, as people's nearly always are. Return -1 if out of range."""
    if not 0 <= start < end <= len(text):
        return -1
    tokens = tokenize(text)
    return any(token.start == start for token in tokens) + any(token.end == end for token in tokens)
