from django.contrib import admin

from labeling.common.admin import ReadOnlyAdmin
from labeling.registry.models import Evaluation, ModelVersion

admin.site.register(ModelVersion, ReadOnlyAdmin, list_display=["__str__", "project", "recipe", "verdict"])
admin.site.register(Evaluation, ReadOnlyAdmin, list_display=["version", "subject", "created_at"])
