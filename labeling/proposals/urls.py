from django.urls import path

from labeling.proposals.views import correct, llm, sources

urlpatterns = [
    path("correct/", correct.correct, name="correct"),
    path("sources/", sources.overview, name="sources"),
    path("sources/llm/", llm.ask, name="llm"),
    path("sources/llm/prompt/", llm.prompt, name="llm-prompt"),
]
