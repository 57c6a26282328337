"""Time building a dictionary and matching queries with it, against spaCy's PhraseMatcher, on one core.

    python benchmarks/matching_speed.py FOLDER [--size 1000000]

Both start from plain strings and ignore case. spaCy gives tuples of token offsets, and Weaksup arrays of them.
"""

import argparse
import gc
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from large_dictionary import enlarge
from model_peers import spacy_blank
from spacy.matcher import PhraseMatcher

from weaksup import formats
from weaksup.dictionary.matching import Dictionary
from weaksup.tokenized import Tokenized

BATCH_SIZE = 200


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """Return the shortest CPU time of the repeats, and the result."""
    times = []
    for _ in range(repeats):
        gc.freeze()  # or whichever side is running pays for collecting the other's objects
        started = time.process_time()
        result = work()
        times.append(time.process_time() - started)
    return min(times), result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", type=int, default=1_000_000)
    options = parser.parse_args()
    entries = enlarge(formats.read_entries(options.folder / "dictionary.tsv"), options.size)
    texts = (options.folder / "queries.txt").read_text(encoding="utf-8").splitlines()
    batches = [texts[first : first + BATCH_SIZE] for first in range(0, len(texts), BATCH_SIZE)]

    build, dictionary = timed(lambda: Dictionary(entries))
    match, ours = timed(lambda: [dictionary.automaton.find(t.words, t.offsets) for t in map(Tokenized, batches)], 5)
    listing, _ = timed(lambda: [dictionary.matches_in(Tokenized(batch)) for batch in batches], 5)

    nlp = spacy_blank(texts)
    matcher = PhraseMatcher(nlp.vocab, attr="LOWER")
    by_type = {label: [entry.text for entry in entries if entry.type == label] for label in {e.type for e in entries}}
    their_build, _ = timed(lambda: [matcher.add(label, nlp.tokenizer.pipe(names)) for label, names in by_type.items()])
    their_match, theirs = timed(lambda: [matcher(document) for document in nlp.tokenizer.pipe(texts)], 5)
    result = {
        "build_seconds": [round(build, 1), round(their_build, 1)],
        "build_ratio": round(their_build / build, 1),
        "queries_a_second": [round(len(texts) / match), round(len(texts) / their_match)],
        "match_ratio": round(their_match / match, 1),
        "match_ratio_as_objects": round(their_match / listing, 1),
        "matches": [sum(len(batch.rows) for batch in ours), sum(map(len, theirs))],
    }
    print(json.dumps({"task": options.folder.name} | result))


if __name__ == "__main__":
    main()
