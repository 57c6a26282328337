"""Time loading and exporting labelled rows, against doccano.

python benchmarks/file_speed.py [--doccano VENV] [--sizes 100000 1000000]

Times are CPU seconds. Ours are of the whole command, with its start-up; doccano's are of its job alone.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import servers
from review_data import TYPES, labelled_texts

COMPARED_SIZE = 100_000


def write_rows(path: Path, count: int) -> None:
    """Write rows in doccano's format, which both tools read."""
    with path.open("w") as file:
        for text, spans in labelled_texts(count, words=7, seed=3):
            labels = [[start, end, TYPES[index]] for start, end, index in spans]
            file.write(json.dumps({"text": text, "label": labels}) + "\n")


def weaksup(home: str, *arguments: str | Path) -> tuple[float, int]:
    """Run a command, and return its CPU seconds and peak megabytes."""
    environment = os.environ | {"WEAKSUP_HOME": home, "DATABASE_URL": ""}
    process = subprocess.Popen(
        [sys.executable, "-m", "labeling", *arguments], env=environment, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"weaksup {arguments[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--doccano", type=Path, help="a virtual environment that has it")
    parser.add_argument("--sizes", type=int, nargs="+", default=[COMPARED_SIZE, 1_000_000])
    options = parser.parse_args()
    for size in options.sizes:
        with TemporaryDirectory() as home:
            rows, peer = Path(home, "rows.jsonl"), {}
            write_rows(rows, size)
            if options.doccano and size == COMPARED_SIZE:
                with servers.doccano_home(options.doccano) as run:
                    result = run("files", path=str(rows), format="JSONL")
                if result["rows"] != size:
                    sys.exit(f"doccano loaded {result['rows']} rows: {result['errors'][:1]}")
                peer = result["seconds"]
            weaksup(home, "migrate")
            commands: dict[str, list[str | Path]] = {
                "load": [rows],
                "export": ["--format", "doccano", "-o", f"{rows}.out"],
            }
            for name, arguments in commands.items():
                seconds, megabytes = weaksup(home, name, "shop", "train", *arguments)
                figures = {"what": name, "rows": size, "seconds": round(seconds, 2), "megabytes": megabytes}
                if peer:
                    figures |= {"doccano_seconds": round(peer[name], 1), "times_faster": round(peer[name] / seconds, 1)}
                print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
