"""These views serve the Samples page, its filters, bulk approval and audits."""

from dataclasses import asdict, replace
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Max
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from labeling.common.forms import IdField, IdsField, clean_or_raise
from labeling.common.middleware import redirect_back
from labeling.common.paging import paginate
from labeling.common.tallies import totals
from labeling.common.translation import flash, translate
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.review import audits, bulk, samples
from labeling.review.facets import FacetCounts
from labeling.review.groups import SampleGroup
from labeling.review.models import CURRENT, Origin, Sample, SampleState
from weaksup.messages import Message

PATTERNS_LISTED = 30
PATTERNS_PREVIEWED = 4
SAMPLES_PREVIEWED = 12
AUDITS_LISTED = 20


class GroupForm(forms.Form):
    state = forms.ChoiceField(choices=[(state, state) for state in CURRENT], required=False)
    origin = forms.ChoiceField(choices=Origin.choices, required=False)
    predicted_type = IdField(required=False)
    target_type = IdField(required=False)
    type = IdField(required=False)
    min_ratio = forms.FloatField(label=_("Lowest ratio"), min_value=0, max_value=1, required=False)
    text = forms.CharField(max_length=200, required=False)


class PageForm(forms.Form):
    shown = IdsField()
    ticked = IdsField(required=False)


class BulkForm(forms.Form):
    up_to = IdField(required=False)


def parse_group(fields: QueryDict, **defaults: Any) -> SampleGroup:
    filters = {name: value for name, value in clean_or_raise(GroupForm(fields)).items() if value not in (None, "")}
    return SampleGroup(**defaults | filters)


@project_view(Role.ANNOTATOR)
def sample_list(request: Request, project: Project) -> HttpResponse:
    counts = totals(samples.tallies(project), "state", "origin")
    state = request.GET.get("state") or SampleState.PENDING
    default_origin = next((name for name in Origin.values if (state, name) in counts), Origin.ENTRY)
    group = parse_group(request.GET, origin=default_origin)
    facets = FacetCounts(group, request.types, in_full="in_full" in request.GET)
    # Count each sidebar facet without its own filter.
    by_pattern = facets.for_group(replace(group, predicted_type=None, target_type=None))
    by_ratio = facets.for_group(replace(group, min_ratio=0))
    page = None
    if len(facets.patterns) == 1:
        [only] = facets.patterns
        page = paginate(request, facets.samples_of(only))
        sections = [(only, page.rows)]
    else:
        largest = facets.patterns[:PATTERNS_PREVIEWED]
        sections = [(pattern, facets.preview(pattern, SAMPLES_PREVIEWED)) for pattern in largest]
    context = {
        "group": group,
        "group_fields": asdict(group),
        "size": facets.size,
        "more": {"size": _plus_sign(facets), "patterns": _plus_sign(by_pattern), "bars": _plus_sign(by_ratio)},
        "up_to": Sample.objects.aggregate(newest=Max("pk"))["newest"],
        "states": [
            (state, count)
            for state in CURRENT
            if (count := sum(counts.get((state, origin), 0) for origin in Origin.values))
            or state in (group.state, SampleState.PENDING, SampleState.APPROVED, SampleState.REJECTED)
        ],
        "origins": [(origin, counts.get((group.state, origin), 0)) for origin in Origin],
        "patterns": by_pattern.patterns[:PATTERNS_LISTED],
        "sections": sections,
        "page": page,
        "bars": by_ratio.bars,
        "tallest": max((bar.size for bar in by_ratio.bars), default=0),
        "may_approve": request.access.is_reviewer and group.is_approvable,
        "audit_sizes": audits.SIZES,
        "last_bulk": (last_bulk := project.bulk_approvals.filter(user=request.user, undone_at=None).first()),
        "last_flagged": bulk.flagged_with(last_bulk).count() if last_bulk and last_bulk.group is None else 0,
    }
    return render(request, "review/samples.html", context)


def _plus_sign(facets: FacetCounts) -> str:
    return "" if facets.is_exact else "+"


@require_POST
@project_view(Role.REVIEWER)
def approve_page(request: Request, project: Project) -> HttpResponse:
    values = clean_or_raise(PageForm(request.POST))
    unticked = set(values["shown"]) - set(values["ticked"])
    count, flagged = bulk.approve_page(request.access, ticked=values["ticked"], unticked=unticked)
    flash(request, "Approved {count:,} in bulk, and flagged {flagged:,}.", count=count, flagged=flagged)
    if passed := len(set(values["shown"])) - count - flagged:
        warning = Message("Samples that were decided or replaced meanwhile, and stay so: {count:,}.", count=passed)
        messages.warning(request, translate(warning))
    return redirect_back(request)


@require_POST
@project_view(Role.REVIEWER)
def approve_group(request: Request, project: Project) -> HttpResponse:
    group, values = parse_group(request.POST), clean_or_raise(BulkForm(request.POST))
    count = bulk.approve_group(project, group, user=request.user, **values).count
    flash(request, "Approved {count:,} in bulk. Next: fine-tune, on the overview.", count=count)
    return redirect_back(request)


@project_view(Role.ANNOTATOR)
def approvals(request: Request, project: Project) -> HttpResponse:
    page = paginate(request, project.bulk_approvals.select_related("user"), newest_first=True)
    latest_audits = project.audits.defer("undrawn").select_related("user")[:AUDITS_LISTED]
    return render(request, "review/approvals.html", {"page": page, "audits": latest_audits})


@require_POST
@project_view(Role.REVIEWER)
def undo_bulk(request: Request, project: Project, bulk_id: int) -> HttpResponse:
    count = bulk.undo(get_object_or_404(project.bulk_approvals, pk=bulk_id))
    flash(request, "Put {count:,} back in the queue.", count=count)
    return redirect_back(request)


class AuditForm(forms.Form):
    size = forms.IntegerField(min_value=1, max_value=max(audits.SIZES))


@require_POST
@project_view(Role.REVIEWER)
def start_audit(request: Request, project: Project) -> HttpResponse:
    started = audits.start(request.access, parse_group(request.POST), **clean_or_raise(AuditForm(request.POST)))
    return redirect(f"{reverse('review', args=[project.pk])}?audit={started.pk}")


@project_view(Role.REVIEWER)
def audit(request: Request, project: Project, audit_id: int) -> HttpResponse:
    record = get_object_or_404(project.audits.defer("undrawn"), pk=audit_id)
    if request.method == "POST":
        count = audits.approve_rest(request.access, record)
        flash(request, "Approved {count:,} in bulk. Next: fine-tune, on the overview.", count=count)
        return redirect("audit", project.pk, record.pk)
    result, approval = audits.audit_result(record, request.types), record.bulk_approvals.filter(undone_at=None).first()
    rest, is_exact = audits.count_remaining(record, request.types)
    low, high = result.interval
    context = {
        "audit": record,
        "result": result,
        "rest": rest if is_exact or not approval else 0,
        "is_exact": is_exact,
        "low": low,
        "high": high,
        "fewest_wrong": round((1 - high) * rest),
        "most_wrong": round((1 - low) * rest),
        "approval": approval,
    }
    return render(request, "review/audit.html", context)
