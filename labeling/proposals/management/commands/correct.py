from typing import Any

from labeling.common.params import build_params
from labeling.common.templatetags.display import duration
from labeling.jobs.command import JobCommand
from labeling.projects.models import Project
from labeling.proposals.tasks.correct import CORRECT, CorrectParams, estimate
from labeling.registry.versions import active_version


class Command(JobCommand):
    kind = CORRECT

    def handle_project(self, project: Project, options: dict[str, Any]) -> str:
        expected = estimate(active_version(project), build_params(CorrectParams, options))
        if expected.entries:
            self.stderr.write(f"Entries to read: {expected.entries:,}, in about {duration(expected.seconds)}.", str)
        return super().handle_project(project, options)
