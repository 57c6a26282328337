"""A sample group is the set of samples that the Samples page's filters select."""

import math
from dataclasses import dataclass
from functools import reduce
from operator import or_

from django.db import connection
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from labeling.projects.types import ProjectTypes
from labeling.review.models import NO_TYPE, WITHOUT_MODEL, Origin, Sample, SampleState
from weaksup.errors import WeaksupError
from weaksup.tokens import fold


@dataclass(frozen=True)
class SampleGroup:
    """A group holds the filters' values. A `min_ratio` of 0 also includes the samples that have no ratio."""

    state: str = SampleState.PENDING
    origin: str = Origin.ENTRY
    predicted_type: int | None = None
    target_type: int | None = None
    type: int | None = None
    min_ratio: float = 0
    text: str = ""

    def __post_init__(self) -> None:
        if not 0 <= self.min_ratio <= 1:
            raise WeaksupError("The lowest ratio must be from 0 to 1, not {ratio:g}.", ratio=self.min_ratio)

    @property
    def is_approvable(self) -> bool:
        return self.state == SampleState.PENDING and self.origin not in WITHOUT_MODEL

    def samples(self, types: ProjectTypes) -> QuerySet[Sample]:
        return self.narrow(types.project.samples.filter(state=self.state, origin=self.origin), types)

    def narrow(self, rows: QuerySet[Sample], types: ProjectTypes) -> QuerySet[Sample]:
        """Apply the filters other than the state and the origin."""
        if self.min_ratio:
            rows = rows.filter(log_ratio__gte=math.log(self.min_ratio))
        if self.target_type is not None:
            rows = rows.filter(predicted_type=self.predicted_type or NO_TYPE, target_type=self.target_type)
        if self.type is not None:
            ids = types.ids_including_merged(self.type)
            if connection.features.supports_json_field_contains:  # quick, but an offset can pass for the id
                rows = rows.filter(reduce(or_, (Q(spans__contains=[[type_id]]) for type_id in ids)))
            # Both databases serialise a span as "[0, 4, 7]", and SQLite cannot look inside JSON in any other way.
            endings = (Q(as_text__contains=f", {type_id}]") for type_id in ids)
            rows = rows.alias(as_text=Cast("spans", TextField())).filter(reduce(or_, endings))
        return rows.filter(folded__contains=fold(self.text)) if self.text else rows
