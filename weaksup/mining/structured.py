"""This module turns a tagged query into a search on a document's fields."""

from collections.abc import Iterable, Mapping
from typing import Any

from weaksup.spans import Span


def structured_query(text: str, spans: Iterable[Span], types: Mapping[str, str]) -> dict[str, Any]:
    """Build a query in which a span searches its type's fields, and `rest` any. `types` maps fields to types."""
    clauses, rest, position = [], [], 0
    for start, end, label in spans:
        if fields := [name for name, field_type in types.items() if field_type == label]:
            clauses.append({"text": text[start:end], "label": label, "fields": fields})
            rest.append(text[position:start])
            position = end
    return {"clauses": clauses, "rest": " ".join(" ".join([*rest, text[position:]]).split())}
