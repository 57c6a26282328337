from django.urls import path

from labeling.corpus import views

urlpatterns = [
    path("queries/", views.queries, name="queries"),
    path("queries/add/", views.add_query, name="add-query"),
    path("queries/<int:query_id>/", views.query, name="query"),
    path("dictionary/", views.dictionary, name="dictionary"),
    path("rules/", views.rules, name="rules"),
    path("rules/preview/", views.preview_rule, name="preview-rule"),
    path("rules/<int:rule_id>/", views.rules, name="rule"),
]
