from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from labeling.common.forms import IdField, clean_or_raise
from labeling.common.translation import flash
from labeling.mining.fields import map_fields
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role

MAX_PHRASES_SCANNED = 1_000
MAX_EXAMPLES = 5


class FieldsForm(forms.Form):
    new = forms.CharField(max_length=100, required=False)
    new_type = IdField(required=False)


@project_view(Role.MANAGER)
def fields(request: Request, project: Project) -> HttpResponse:
    doc_fields = list(project.document_fields.all())
    if request.method == "POST":
        form = FieldsForm(request.POST)
        form.fields.update({str(field.pk): IdField(required=False) for field in doc_fields})
        values = clean_or_raise(form)
        type_ids = {field.name: values[str(field.pk)] for field in doc_fields if str(field.pk) in request.POST}
        count = map_fields(project, type_ids | ({values["new"]: values["new_type"]} if values["new"] else {}))
        flash(request, "Saved. Candidates from the click log: {count:,}.", count=count)
        return redirect("candidates" if count else "fields", project.pk)
    examples: dict[str, list[str]] = {}
    for text, shares in project.clicked_phrases.order_by("pk").values_list("text", "fields")[:MAX_PHRASES_SCANNED]:
        examples.setdefault(max(shares, key=shares.get), []).append(text)
    rows = [
        (field, field.type_id and request.types.by_id[field.type_id].pk, examples.get(field.name, [])[:MAX_EXAMPLES])
        for field in doc_fields
    ]
    return render(request, "mining/fields.html", {"rows": rows})
