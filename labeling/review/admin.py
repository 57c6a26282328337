from django.contrib import admin

from labeling.common.admin import ReadOnlyAdmin
from labeling.review.models import BulkApproval, Decision, Sample

admin.site.register(Sample, ReadOnlyAdmin, list_display=["text", "project", "state", "version"], exclude=["entry"])
admin.site.register(Decision, ReadOnlyAdmin, list_display=["sample", "user", "action", "created_at"])
admin.site.register(BulkApproval, ReadOnlyAdmin, list_display=["project", "user", "count", "created_at"])
