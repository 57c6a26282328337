from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from labeling.corpus import reading
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.registry import predictor, versions
from labeling.registry.reader import Matching
from labeling.wording import said
from weaksup.errors import WeaksupError
from weaksup.mining.structured import structured_query
from weaksup.phrases import Phrase
from weaksup.spans import checked_text

MATCHINGS: dict[Matching, str] = {"plain": Phrase("Matching, plain"), "repaired": Phrase("Matching, repaired")}


@require_POST
@project_view(Role.ANNOTATOR)
def playground(request: Request, project: Project) -> HttpResponse:
    """The text as the chosen versions read it, or the serving one, and as the dictionary alone does."""
    text = request.POST.get("text", "")
    if not text.strip():
        return render(request, "registry/_readings.html")
    numbers: list[int | None] = [int(number) for number in request.POST.getlist("version")[:2] if number.isdecimal()]
    try:
        chosen = [versions.version_numbered(project, number) for number in numbers or [None]]
        readings = [
            (str(version), predictor.predict(request.types, version, [checked_text(text)])[0], True)
            for version in chosen
        ]
        if reading.entries(project).exists() or project.rules.exists():
            readings += [
                (name, predictor.predict(request.types, chosen[-1], [text], matching=matching)[0], False)
                for matching, name in MATCHINGS.items()
            ]
    except WeaksupError as error:
        return render(request, "registry/_readings.html", {"error": said(error.phrase)})
    spans, types = (
        request.types.spans([one[:3] for one in readings[len(chosen) - 1][1]]),
        reading.field_types(request.types),
    )
    query = structured_query(text, spans, types) if types else None
    return render(request, "registry/_readings.html", {"text": text, "readings": readings, "query": query})
