from argparse import ArgumentParser
from typing import Any

from labeling.jobs.command import ProjectCommand
from labeling.pipeline.comparing import order_comparison, rivals
from labeling.projects.models import Project
from labeling.projects.templatetags.display import points
from weaksup.taggers.design import ARCHITECTURES

ROW = "{:<8}{:>7}{:>14}{:>15}{:>11}{:>7}  {}"


class Command(ProjectCommand):
    help = "Train several architectures on the gold, and set them side by side."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--tagger", choices=ARCHITECTURES, nargs="+", action="extend", help="default: all")
        parser.add_argument("--encoder", metavar="NAME", help="as for train")
        parser.add_argument("--seed", metavar="N", type=int, default=0, help="the random seed")

    def handle_project(self, project: Project, options: dict[str, Any]) -> str:
        for order in order_comparison(
            project, taggers=options["tagger"], encoder=options["encoder"], seed=options["seed"]
        ):
            self.perform(order)
        lines = [ROW.format("version", "dev F1", "95% interval", "queries right", "a second", "MB", "tagger")]
        for report in rivals(project):
            version, dev = report.version, report.scores.get("dev", {})
            interval = "–".join(map(points, dev.get("interval", ())))
            figures = (
                points(dev.get("f1")),
                interval,
                points(dev.get("query_accuracy")),
                report.queries_per_second or "–",
            )
            lines.append(ROW.format(str(version), *figures, version.megabytes, version.design_name))
        return "\n".join(lines)
