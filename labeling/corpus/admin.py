from django.contrib import admin

from labeling.common.admin import ReadOnlyAdmin
from labeling.corpus.models import DictionaryEntry, Load, Query

admin.site.register(Load, ReadOnlyAdmin, list_display=["file_name", "project", "kind", "state", "created_at"])
admin.site.register(Query, ReadOnlyAdmin, list_display=["text", "project", "split"], search_fields=["folded"])
admin.site.register(DictionaryEntry, ReadOnlyAdmin, list_display=["text", "project", "type"], search_fields=["folded"])
