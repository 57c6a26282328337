"""A tagged query as a search on a document's fields."""

from collections.abc import Iterable, Mapping
from typing import Any

from weaksup.spans import Span


def structured_query(text: str, spans: Iterable[Span], types: Mapping[str, str]) -> dict[str, Any]:
    """`types` is from a field to its entity type. A span searches its type's fields; the `rest` searches anywhere."""
    clauses, rest, position = [], [], 0
    for start, end, label in spans:
        if fields := [name for name, own in types.items() if own == label]:
            clauses.append({"text": text[start:end], "label": label, "fields": fields})
            rest.append(text[position:start])
            position = end
    return {"clauses": clauses, "rest": " ".join(" ".join([*rest, text[position:]]).split())}
