from django.urls import path

from labeling.corpus.views import lists, query, rules

urlpatterns = [
    path("queries/", lists.queries, name="queries"),
    path("queries/add/", query.add, name="add-query"),
    path("queries/<int:query_id>/", query.query, name="query"),
    path("dictionary/", lists.dictionary, name="dictionary"),
    path("rules/", rules.rules, name="rules"),
    path("rules/preview/", rules.preview, name="preview-rule"),
    path("rules/<int:rule_id>/", rules.rules, name="rule"),
]
