"""These views serve the Queries, Dictionary and Rules pages, and the page that labels one query."""

from urllib.parse import urlsplit

from django import forms
from django.db.models import Q
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labeling.common.forms import clean_or_raise
from labeling.common.middleware import return_url
from labeling.common.paging import COUNT_LIMIT, int_param, paginate
from labeling.common.staleness import require_unchanged
from labeling.common.translation import flash, translate
from labeling.corpus import counts, editing, selectors
from labeling.corpus.models import GOLD_SPLITS, Query, Split
from labeling.corpus.span_editor import SpansField, editor_state
from labeling.corpus.staging import edit_transaction
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from weaksup.dictionary.rules import Rule
from weaksup.errors import WeaksupError
from weaksup.splits import UNSEEN_KEY_LIMIT

QUERIES_SEARCHED = 5_000
MATCHES_SHOWN = 15


@project_view(Role.ANNOTATOR)
def queries(request: Request, project: Project) -> HttpResponse:
    split = request.GET.get("split", "")
    split = split if split in Split.values else ""
    rows, sizes = selectors.matching(Query.objects.visible(project), request.GET.get("q", "")), counts.splits(project)
    parts = [Q(split=name) for name in ([split] if split else GOLD_SPLITS)]
    context = {
        "page": paginate(request, rows, parts),
        "split": split,
        "splits": [(name, sizes[name]) for name in Split],
        "gold_count": sum(sizes[name] for name in GOLD_SPLITS),
    }
    return render(request, "corpus/queries.html", context)


@project_view(Role.ANNOTATOR)
def dictionary(request: Request, project: Project) -> HttpResponse:
    search, type_id = request.GET.get("q", "").strip(), int_param(request, "type")
    rows = selectors.entries(project).filter(type=type_id) if type_id else selectors.entries(project)
    rows = selectors.matching(rows, search)
    page = paginate(request, rows)
    if page.rows and not (page.previous or page.next):
        count = len(page.rows)
    elif search:
        count = rows.order_by()[:COUNT_LIMIT].count() if page.rows else 0
    else:
        count = counts.entries(project, type_id)
    context = {"page": page, "type_id": type_id, "count": count, "has_more": bool(search) and count == COUNT_LIMIT}
    return render(request, "corpus/dictionary.html", context | {"unseen_key_limit": UNSEEN_KEY_LIMIT})


class TextForm(forms.Form):
    text = forms.CharField()


class LabelForm(forms.Form):
    spans = SpansField()
    split = forms.ChoiceField(choices=[(split, split) for split in GOLD_SPLITS])


@require_POST
@project_view(Role.REVIEWER)
def add_query(request: Request, project: Project) -> HttpResponse:
    return redirect("query", project.pk, editing.add_query(project, clean_or_raise(TextForm(request.POST))["text"]).pk)


@project_view(Role.REVIEWER)
def query(request: Request, project: Project, query_id: int) -> HttpResponse:
    row = get_object_or_404(Query, project=project, pk=query_id)
    list_url = return_url(request, f"{reverse('queries', args=[project.pk])}?split={row.split}")
    rows = Query.objects.visible(project).filter(pk=row.pk)
    if request.method != "POST":
        if (row.split == Split.RAW or not rows) and (gold := selectors.gold_with_key(project, row.key).first()):
            return redirect("query", project.pk, gold.pk)
        if not rows:
            return redirect(list_url)
        state = editor_state(row.text, request.types, row.spans)
        context = {"query": row, "state": state, "splits": GOLD_SPLITS, "listing": list_url}
        return render(request, "corpus/query.html", context)
    with edit_transaction(project):
        require_unchanged(request, rows)
        if "delete" in request.POST:
            editing.delete_row(row)
            flash(request, "Deleted the query.")
            return redirect(list_url)
        values = clean_or_raise(LabelForm(request.POST))
        editing.label_query(row, spans=request.types.from_stored(values["spans"]), split=values["split"])
    flash(request, "Saved as gold in {split}.", split=Split(values["split"]).label)
    is_searching = bool(QueryDict(urlsplit(list_url).query).get("q"))
    later = selectors.unlabelled_queries(project).filter(pk__gt=row.pk)
    if row.split == Split.RAW and not is_searching and (next_row := later.first()):
        return redirect(reverse("query", args=[project.pk, next_row.pk], query={"next": list_url}))
    return redirect(list_url)


class RuleForm(forms.Form):
    pattern = forms.CharField(strip=False)
    type = forms.IntegerField()


@project_view(Role.REVIEWER)
def rules(request: Request, project: Project, rule_id: int | None = None) -> HttpResponse:
    rule = get_object_or_404(project.rules, pk=rule_id) if rule_id else None
    if request.method != "POST":
        return render(request, "corpus/rules.html", {"rule": rule, "rules": project.rules.all()})
    with project.locked():
        require_unchanged(request, project.rules.filter(pk=rule_id or 0))
        if rule and "delete" in request.POST:
            editing.delete_rule(rule)
        else:
            values = clean_or_raise(RuleForm(request.POST))
            entity_type = get_object_or_404(project.live_types, pk=values["type"])
            editing.save_rule(project, rule, pattern=values["pattern"], type=entity_type)
    flash(request, "Saved. Models that use the dictionary follow the rules from their next prediction.")
    return redirect("rules", project.pk)


@project_view(Role.REVIEWER)
def preview_rule(request: Request, project: Project) -> HttpResponse:
    form = RuleForm(request.GET)
    if not form.is_valid() or form.cleaned_data["type"] not in request.types.by_id:
        return render(request, "corpus/_rule_preview.html")
    try:
        rule = Rule(form.cleaned_data["pattern"], request.types.name(form.cleaned_data["type"]))
    except WeaksupError as error:
        return render(request, "corpus/_rule_preview.html", {"error": translate(error.message)})
    gold = selectors.queries(project, Split.TRAIN, Split.DEV).values_list("text", "spans")[:QUERIES_SEARCHED]
    raw = selectors.queries(project, Split.RAW).values_list("text", flat=True)[:QUERIES_SEARCHED]
    matched = [(text, spans) for text in raw if (spans := request.types.to_stored(rule.spans(text)))]
    gold_matches = [(text, request.types.to_stored(rule.spans(text)), spans) for text, spans in gold]
    contradicted = [
        (text, found, spans)
        for text, found, spans in gold_matches
        if any(span not in request.types.canonical(spans) for span in found)
    ]
    matched += [(text, found) for text, found, _ in gold_matches if found]
    context = {
        "searched": len(gold) + len(raw),
        "limit": QUERIES_SEARCHED if QUERIES_SEARCHED in (len(gold), len(raw)) else None,
        "count": len(matched),
        "matches": matched[:MATCHES_SHOWN],
        "contradictions": len(contradicted),
        "contradicted": contradicted[:MATCHES_SHOWN],
    }
    return render(request, "corpus/_rule_preview.html", context | {"has_pattern": True})
