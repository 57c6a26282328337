from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from labeling.common.forms import IdField, clean_or_raise
from labeling.common.translation import flash
from labeling.mining.fields import map_fields
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role

PHRASES_READ = 1_000
EXAMPLES = 5


class FieldsForm(forms.Form):
    new = forms.CharField(max_length=100, required=False)
    new_type = IdField(required=False)


@project_view(Role.MANAGER)
def fields(request: Request, project: Project) -> HttpResponse:
    known = list(project.document_fields.all())
    if request.method == "POST":
        form = FieldsForm(request.POST)
        form.fields.update({str(field.pk): IdField(required=False) for field in known})
        values = clean_or_raise(form)
        chosen = {field.name: values[str(field.pk)] for field in known if str(field.pk) in request.POST}
        count = map_fields(project, chosen | ({values["new"]: values["new_type"]} if values["new"] else {}))
        flash(request, "Saved. Candidates from the click log: {count:,}.", count=count)
        return redirect("candidates" if count else "fields", project.pk)
    examples: dict[str, list[str]] = {}
    for text, shares in project.clicked_phrases.order_by("pk").values_list("text", "fields")[:PHRASES_READ]:
        examples.setdefault(max(shares, key=shares.get), []).append(text)
    rows = [
        (field, field.type_id and request.types.by_id[field.type_id].pk, examples.get(field.name, [])[:EXAMPLES])
        for field in known
    ]
    return render(request, "mining/fields.html", {"rows": rows})
