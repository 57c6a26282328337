from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from labeling.common.forms import clean_or_raise
from labeling.common.translation import flash
from labeling.projects.access import Request, project_view
from labeling.projects.models import Project, Role
from labeling.review import audits
from labeling.review.views.samples import parse_group


class AuditForm(forms.Form):
    size = forms.IntegerField(min_value=1, max_value=max(audits.SIZES))


@require_POST
@project_view(Role.REVIEWER)
def start(request: Request, project: Project) -> HttpResponse:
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
