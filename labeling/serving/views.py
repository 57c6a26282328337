from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from labeling.common.translation import translate
from labeling.corpus import selectors
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.registry import versions
from labeling.serving import client
from labeling.serving.tagging import Matching
from weaksup.errors import WeaksupError
from weaksup.messages import Message
from weaksup.mining.structured import structured_query
from weaksup.spans import checked_text

MATCHINGS: dict[Matching, str] = {
    "plain": Message("Dictionary only"),
    "repaired": Message("Dictionary, repaired by the model"),
}


@require_POST
@project_view(Role.ANNOTATOR)
def playground(request: Request, project: Project) -> HttpResponse:
    """Render the text as tagged by the chosen versions (default: the serving one) and by the dictionary alone."""
    text = request.POST.get("text", "")
    if not text.strip():
        return render(request, "serving/_predictions.html")
    numbers: list[int | None] = [int(number) for number in request.POST.getlist("version")[:2] if number.isdecimal()]
    try:
        chosen = [versions.get_version(project, number) for number in numbers or [None]]
        results = [
            (str(version), client.predict(request.types, version, [checked_text(text)])[0], True) for version in chosen
        ]
        if selectors.entries(project).exists() or project.rules.exists():
            results += [
                (name, client.predict(request.types, chosen[-1], [text], matching=matching)[0], False)
                for matching, name in MATCHINGS.items()
            ]
    except WeaksupError as error:
        return render(request, "serving/_predictions.html", {"error": translate(error.message)})
    spans = request.types.from_stored([span[:3] for span in results[len(chosen) - 1][1]])
    types = selectors.field_types(request.types)
    query = structured_query(text, spans, types) if types else None
    return render(request, "serving/_predictions.html", {"text": text, "predictions": results, "query": query})
