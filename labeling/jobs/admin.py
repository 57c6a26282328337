from django.contrib import admin

from labeling.common.admin import ReadOnlyAdmin
from labeling.jobs.models import Job, Worker

admin.site.register(Job, ReadOnlyAdmin, list_display=["title", "project", "state", "created_at"], list_filter=["state"])
admin.site.register(Worker, ReadOnlyAdmin, list_display=["name", "queues", "busy", "seen_at"])
