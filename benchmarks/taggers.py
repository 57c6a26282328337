"""Measure the test F1 of each architecture and option, trained on gold by the product's own command.

    python benchmarks/taggers.py FOLDER [--gold train full] [--encoder NAME] [--rows bilstm idcnn ...]

FOLDER holds one task, as for accuracy.py. Each result is printed as a line of JSON when it is ready.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

import django
from accuracy import Trial

from weaksup.tagger_specs import TAGGERS

ROWS = {name: ["--tagger", name] for name in TAGGERS} | {
    "mlp": ["--head", "mlp"],
    "frozen": ["--frozen"],
    "frozen-mlp": ["--frozen", "--head", "mlp"],
    "bioes": ["--scheme", "bioes"],
    "daga": ["--augment"],
    "bilstm-no-characters": ["--tagger", "bilstm", "--no-characters"],
    "bilstm-learned": ["--tagger", "bilstm", "--vectors", "learned"],
    "bilstm-daga": ["--tagger", "bilstm", "--augment"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gold", nargs="+", choices=["train", "full"], default=["train"])
    parser.add_argument("--encoder", help="default: the product's own choice")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(WEAKSUP_HOME=home, DATABASE_URL="", DJANGO_SETTINGS_MODULE="labeling.settings")
        django.setup()
        trial = Trial(options.folder, options.encoder, 0, Path(home))
        for gold in options.gold:
            project = trial.project(gold, train=options.folder / f"{gold}.jsonl", queries=None)
            for row in options.rows:
                result = {"task": options.folder.name, "gold": gold, "encoder": options.encoder, "row": row}
                print(json.dumps(result | trial.run_and_score("train", project, *ROWS[row])), flush=True)


if __name__ == "__main__":
    main()
