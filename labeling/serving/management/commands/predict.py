from argparse import ArgumentParser
from typing import Any, get_args

from labeling.common.database import batched
from labeling.jobs.command import ProjectCommand
from labeling.jobs.kinds import JobSpec
from labeling.projects.models import Project
from labeling.registry.loaded_model import LoadedModel, current_dictionary
from labeling.registry.versions import get_version
from labeling.serving.tagging import Matching, tag
from weaksup.dictionary.fusion import Prediction
from weaksup.formats.objects import write_objects
from weaksup.formats.readers import read_lines
from weaksup.threads import map_with_prefetch


class Command(ProjectCommand):
    help = "Tag a file: a text a line in, a JSON record a line out, in order."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("path", metavar="FILE", help="- for standard input")
        parser.add_argument("--model", metavar="N", type=int, help="default: the serving version")
        parser.add_argument("--matching", choices=get_args(Matching), help="tag with the dictionary alone")

    def handle_project(self, project: Project, options: dict[str, Any]) -> None:
        matching = options["matching"]
        model = None if matching == "plain" else LoadedModel(get_version(project, options["model"]))
        texts = list(read_lines("/dev/stdin" if options["path"] == "-" else options["path"]))
        with self.running(JobSpec(project, "predict", f"Predict with {model.version if model else 'matching'}")) as run:
            engine, done = model.engine() if model else None, 0
            dictionary = model.dictionary() if model and not matching else current_dictionary(project)

            def tag_batch(batch: list[str]) -> list[str]:
                return list(write_objects(map(_record, batch, tag(engine, dictionary, batch, matching=matching))))

            for lines in map_with_prefetch(tag_batch, batched(texts)):
                self.stdout.write("".join(lines))
                done += len(lines)
                run.progress("Tagging", done, len(texts), "texts")
            run.finish(f"Tagged {done:,} texts.")


def _record(text: str, prediction: Prediction) -> dict[str, Any]:
    spans = [
        {"start": start, "end": end, "label": label, "source": source, "confidence": score and round(score, 3)}
        for (start, end, label), source, score in prediction.findings
    ]
    return {"text": text, "spans": spans}
