"""Offsets that a browser may have counted: in UTF-16 units, where an emoji or a rare character takes two."""

from itertools import accumulate

from weaksup.tokens import tokenize

Range = tuple[int, int]


def has_wide_characters(text: str) -> bool:
    return not text.isascii() and max(text) > "\uffff"


def from_utf16(text: str, start: object, end: object) -> Range | None:
    """None if they are not in the text, or part a character."""
    units = accumulate((1 + (character > "\uffff") for character in text), initial=0)
    points: dict[object, int] = {unit: point for point, unit in enumerate(units)}
    if isinstance(start, int) and isinstance(end, int) and start in points and end in points:
        return points[start], points[end]
    return None


def neatness(text: str, start: int, end: int) -> int:
    """How many of a range's edges are a token's too, as people's nearly always are; -1 if it sticks out."""
    if not 0 <= start < end <= len(text):
        return -1
    tokens = tokenize(text)
    return any(token.start == start for token in tokens) + any(token.end == end for token in tokens)
