import shutil
from typing import Any

from django.contrib import admin
from django.core.files.storage import default_storage
from django.db import transaction
from django.http import HttpRequest

from labeling.projects.models import Membership, Project


class ReadOnlyAdmin(admin.ModelAdmin):
    """For rows that only the product's own operations may change."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class MembershipInline(admin.TabularInline):
    model = Membership
    extra = 1


@admin.register(Project)
class ProjectAdmin(admin.ModelAdmin):
    list_display = ["name", "created_at"]
    inlines = [MembershipInline]
    actions = None

    def get_deleted_objects(
        self, objs: Any, request: HttpRequest
    ) -> tuple[list[Any], dict[str, int], set[str], list[str]]:
        # Django would list every row, and ask for the right to delete each.
        return [f"{project}, with all its queries, entries, samples and models" for project in objs], {}, set(), []

    def delete_model(self, request: HttpRequest, obj: Project) -> None:
        folder = default_storage.path(obj.folder)
        obj.delete()
        transaction.on_commit(lambda: shutil.rmtree(folder, ignore_errors=True))
