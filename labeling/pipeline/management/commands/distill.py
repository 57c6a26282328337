from argparse import ArgumentParser
from typing import Any

from labeling.jobs.command import ProjectCommand
from labeling.pipeline.distilling import DEFAULT_STUDENT, order_distillation
from labeling.projects.models import Project
from weaksup.taggers.design import ARCHITECTURES
from weaksup.training.distillation import OBJECTIVES


class Command(ProjectCommand):
    help = "Teach a small, quick student to read as the active model does."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--tagger", choices=ARCHITECTURES, default=DEFAULT_STUDENT, help="default: %(default)s")
        parser.add_argument(
            "--encoder", metavar="NAME", help="default: the teacher's, or a small one for a transformer"
        )
        parser.add_argument("--layers", metavar="N", type=int, help="keep only a transformer's first N layers")
        parser.add_argument("--objective", choices=OBJECTIVES, help="default: by how many queries there are")
        parser.add_argument("--serve", action="store_true", help="pin the student for serving")
        parser.add_argument("--seed", metavar="N", type=int, default=0, help="the random seed")

    def handle_project(self, project: Project, options: dict[str, Any]) -> str:
        chosen = {key: options[key] for key in ("tagger", "encoder", "layers", "objective", "serve", "seed")}
        return self.perform(order_distillation(project, **chosen))
