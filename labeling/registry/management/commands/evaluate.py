import json
from argparse import ArgumentParser
from typing import Any

from labeling.jobs.command import ProjectCommand
from labeling.projects.models import Project
from labeling.projects.types import ProjectTypes
from labeling.registry import evaluation
from labeling.registry.summaries import with_type_names
from labeling.registry.tasks.evaluate import evaluation_job
from labeling.registry.versions import get_version
from weaksup.errors import WeaksupError


class Command(ProjectCommand):
    help = "Score a model on the test queries, or on dev if there are none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--model", metavar="N", type=int, help="default: the serving version")
        parser.add_argument("--json", action="store_true", help="print one JSON object, with scores from 0 to 1")

    def handle_project(self, project: Project, options: dict[str, Any]) -> str:
        version, eval_sets = get_version(project, options["model"]), evaluation.eval_sets(project)
        split = next((split for split in ("test", "dev") if split in eval_sets), None)
        if split is None:
            raise WeaksupError("There is nothing to score on. Load some with `weaksup load PROJECT test FILE`.")
        with self.running(evaluation_job(project, [version])) as run:
            evaluations = evaluation.current_evaluations(run, version, eval_sets.values())
            scores = {subject: row.scores for subject, row in evaluations.items()}
            if not scores[split]["queries"]:
                raise WeaksupError(
                    f"{version} learned every {split} query, so none is left to score it on. "
                    "Load others, or make a model without them with `weaksup train`."
                )
            run.finish(f"{version} has {split} F1 {100 * scores[split]['f1']:.1f}.")
        named_scores = with_type_names(scores[split], ProjectTypes(project))
        result = {"model": version.number, "split": split, **named_scores, "unseen_entries": scores.get("unseen")}
        return json.dumps(result, ensure_ascii=False) if options["json"] else _as_table(result)


def _as_table(result: dict[str, Any]) -> str:
    left_out = f", leaving out {result['trained_on']:,} that it had learned" if result.get("trained_on") else ""
    lines = [
        f"v{result['model']} on {result['queries']:,} {result['split']} queries{left_out}",
        "",
        "precision  recall     F1   spans",
    ]
    for name, scores in [*sorted(result["by_type"].items()), ("(all types)", result)]:
        precision, recall, f1 = (100 * scores[measure] for measure in ("precision", "recall", "f1"))
        lines.append(f"{precision:9.1f}{recall:8.1f}{f1:7.1f}{scores['support']:8,}  {name}")
    exact, weighted = result["query_accuracy"], result["weighted_query_accuracy"]
    lines += ["", f"Exact match: {exact:.1%}, or {weighted:.1%} by frequency"]
    if unseen := result["unseen_entries"]:
        lines.append(f"Unseen entries given the right type: {unseen['accuracy']:.1%} of {unseen['entries']:,}")
    return "\n".join(lines)
