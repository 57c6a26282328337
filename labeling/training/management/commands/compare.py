from argparse import ArgumentParser
from typing import Any

from labeling.common.params import add_arguments, build_params
from labeling.common.templatetags.display import points
from labeling.jobs.command import ProjectCommand
from labeling.projects.models import Project
from labeling.training.tasks.compare import CompareParams, compared_versions, comparison_jobs

ROW_FORMAT = "{:<8}{:>7}{:>14}{:>15}{:>11}{:>7}  {}"


class Command(ProjectCommand):
    help = CompareParams.__doc__ or ""

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add_arguments(parser, CompareParams)

    def handle_project(self, project: Project, options: dict[str, Any]) -> str:
        for spec in comparison_jobs(project, build_params(CompareParams, options)):
            self.perform(spec)
        lines = [ROW_FORMAT.format("version", "dev F1", "95% interval", "exact match", "queries/s", "MB", "tagger")]
        for summary in compared_versions(project):
            version, dev = summary.version, summary.scores.get("dev", {})
            interval = "–".join(map(points, dev.get("interval", ())))
            cells = (
                points(dev.get("f1")),
                interval,
                points(dev.get("query_accuracy")),
                summary.queries_per_second or "–",
            )
            lines.append(ROW_FORMAT.format(str(version), *cells, version.megabytes, version.design_name))
        return "\n".join(lines)
