"""These views edit pattern rules, and preview what a rule would match."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from labeling.common.forms import clean_or_raise
from labeling.common.translation import flash, translate
from labeling.corpus import editing, selectors
from labeling.corpus.models import Split
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from weaksup.dictionary.rules import Rule
from weaksup.errors import WeaksupError

QUERIES_SEARCHED = 5_000
MATCHES_SHOWN = 15


class RuleForm(forms.Form):
    pattern = forms.CharField(strip=False)
    type = forms.IntegerField()


@project_view(Role.REVIEWER)
def rules(request: Request, project: Project, rule_id: int | None = None) -> HttpResponse:
    rule = get_object_or_404(project.rules, pk=rule_id) if rule_id else None
    if request.method != "POST":
        return render(request, "corpus/rules.html", {"rule": rule, "rules": project.rules.all()})
    if rule and "delete" in request.POST:
        editing.delete_rule(rule)
    else:
        values = clean_or_raise(RuleForm(request.POST))
        entity_type = get_object_or_404(project.live_types, pk=values["type"])
        editing.save_rule(project, rule, pattern=values["pattern"], type=entity_type)
    flash(request, "Saved. Models that use the dictionary follow the rules from their next prediction.")
    return redirect("rules", project.pk)


@project_view(Role.REVIEWER)
def preview(request: Request, project: Project) -> HttpResponse:
    form = RuleForm(request.GET)
    if not form.is_valid() or form.cleaned_data["type"] not in request.types.by_id:
        return render(request, "corpus/_rule_preview.html")
    try:
        rule = Rule(form.cleaned_data["pattern"], request.types.name(form.cleaned_data["type"]))
    except WeaksupError as error:
        return render(request, "corpus/_rule_preview.html", {"error": translate(error.message)})
    texts = selectors.queries(project, Split.TRAIN, Split.RAW).values_list("text", flat=True)[:QUERIES_SEARCHED]
    matched = [(text, spans) for text in texts if (spans := request.types.to_stored(rule.spans(text)))]
    context = {"searched": len(texts), "count": len(matched), "matches": matched[:MATCHES_SHOWN]}
    return render(request, "corpus/_rule_preview.html", context | {"has_pattern": True})
