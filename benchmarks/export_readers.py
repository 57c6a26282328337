"""Check that the tools that an export is for really read it, spans included.

python benchmarks/export_readers.py [--doccano VENV] [--label-studio VENV] [--datasets VENV]

spaCy is checked in this environment.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import servers

from weaksup import formats
from weaksup.formats.jsonl import write_records
from weaksup.formats.tagged import tokens_and_tags
from weaksup.spans import Record, Span

RECORDS = [
    Record("🍜 in Oslo", (Span(5, 9, "place"),), 3),
    Record("𠮷野家去北京", (Span(0, 3, "merchant"), Span(4, 6, "place"))),
    Record("  Hi\r\nOslo-Bergen  now", (Span(6, 10, "place"), Span(11, 17, "place"))),
    Record('bigmac, "café"', (Span(3, 6, "dish"),)),
    Record("nothing here"),
]
EXPECTED = [[record.text, [list(span) for span in record.spans]] for record in RECORDS]
OFFLINE_ENV = dict.fromkeys(("COLLECT_ANALYTICS", "LATEST_VERSION_CHECK"), "false") | {
    **dict.fromkeys(("SENTRY_DSN", "FRONTEND_SENTRY_DSN"), ""),
    **{"FEATURE_FLAGS_OFFLINE": "true", "HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"},
}


def last_json(command: list[Any], scratch: Path, **options: Any) -> Any:
    environment = os.environ | OFFLINE_ENV | {"LABEL_STUDIO_BASE_DATA_DIR": str(scratch), "HF_HOME": str(scratch)}
    return json.loads(subprocess.check_output(command, env=environment, **options).splitlines()[-1])


def checks(options: argparse.Namespace, scratch: Path) -> Iterator[tuple[str, bool]]:
    def weaksup(*arguments: str | Path) -> None:
        environment = os.environ | {"WEAKSUP_HOME": str(scratch), "DATABASE_URL": ""}
        subprocess.run([sys.executable, "-m", "labeling", *arguments], env=environment, check=True, stdout=sys.stderr)

    def exported(format: str) -> Path:
        weaksup("export", "shop", "train", "--format", format, "-o", scratch / f"{format}.json")
        return scratch / f"{format}.json"

    (scratch / "gold.jsonl").write_text("".join(write_records(RECORDS)), encoding="utf-8")
    weaksup("load", "shop", "train", scratch / "gold.jsonl")

    import spacy

    nlp = spacy.blank("xx")
    docs = spacy.tokens.DocBin().from_disk(exported("spacy")).get_docs(nlp.vocab)
    yield (
        "spaCy, DocBin",
        [[doc.text, [[e.start_char, e.end_char, e.label_] for e in doc.ents]] for doc in docs] == EXPECTED,
    )
    tuples = json.loads(exported("spacy-json").read_bytes())
    examples = [spacy.training.Example.from_dict(nlp.make_doc(text), annotations) for text, annotations in tuples]
    yield "spaCy, tuples", [ent.text for ent in examples[0].reference.ents] == ["Oslo"]
    if options.doccano:
        with servers.doccano_home(options.doccano) as run:
            result = run("files", path=str(exported("doccano")), format="JSONL")
            yield "doccano, and back", not result["errors"] and formats.read_gold(result["export"]) == RECORDS
    if options.label_studio:
        script = Path(__file__).with_name("in_peers") / "label_studio_tasks.py"
        tasks = exported("label-studio").read_bytes()
        yield "Label Studio", last_json([options.label_studio / "bin/python", script], scratch, input=tasks) == EXPECTED
    if options.datasets:
        program = (
            "import datasets, json, sys; rows = datasets.load_dataset('json', data_files=sys.argv[1])['train']; "
            "print(json.dumps([[row['tokens'], row['ner_tags']] for row in rows]))"
        )
        rows = last_json([options.datasets / "bin/python", "-c", program, exported("huggingface")], scratch)
        yield "datasets", rows == [list(tokens_and_tags(record)) for record in RECORDS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for tool in ("doccano", "label-studio", "datasets"):
        parser.add_argument(f"--{tool}", type=Path, metavar="VENV")
    with TemporaryDirectory() as scratch:
        results = dict(checks(parser.parse_args(), Path(scratch)))
    print(json.dumps(results))
    sys.exit(not all(results.values()))


if __name__ == "__main__":
    main()
