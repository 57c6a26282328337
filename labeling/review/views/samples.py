"""The list of samples, and bulk approval."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from labeling.paging import page_of
from labeling.projects.access import Request, project_view
from labeling.projects.forms import cleaned
from labeling.projects.models import Project, Role
from labeling.review import decisions
from labeling.review.models import CURRENT, State
from labeling.review.samples import current, state_counts

BULK_APPROVALS_SHOWN = 5


class BulkForm(forms.Form):
    min_ratio = forms.FloatField(label="Lowest ratio", min_value=0, max_value=1)


@project_view(Role.ANNOTATOR)
def samples(request: Request, project: Project) -> HttpResponse:
    state = request.GET.get("state", "")
    state = state if state in CURRENT else State.PENDING
    context = {
        "page": page_of(request, current(project).filter(state=state)),
        "state": state,
        "counts": state_counts(project),
        "correctable": decisions.pending_from(project, 0).count(),
        "bulk_approvals": project.bulk_approvals.select_related("user")[:BULK_APPROVALS_SHOWN],
    }
    return render(request, "review/samples.html", context)


@project_view(Role.REVIEWER)
def bulk(request: Request, project: Project) -> HttpResponse:
    """Approve from a ratio up; a GET only says how many that would be."""
    if request.method != "POST":
        form = BulkForm(request.GET)
        count = decisions.pending_from(project, form.cleaned_data["min_ratio"]).count() if form.is_valid() else 0
        return render(request, "review/_bulk_button.html", {"count": count})
    count = decisions.approve_in_bulk(project, user=request.user, **cleaned(BulkForm(request.POST)))
    messages.success(request, f"Approved {count:,} in bulk. Next: fine-tune, on the overview.")
    return redirect("samples", project.pk)


@require_POST
@project_view(Role.REVIEWER)
def undo_bulk(request: Request, project: Project, bulk_id: int) -> HttpResponse:
    count = decisions.undo_bulk(get_object_or_404(project.bulk_approvals, pk=bulk_id))
    messages.success(request, f"Put {count:,} back in the queue.")
    return redirect("samples", project.pk)
