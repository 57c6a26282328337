"""This module packs a version into a zip that `weaksup.load` opens with no server and no database."""

import json
import zipfile
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from labeling.corpus import selectors
from labeling.projects.types import ProjectTypes
from labeling.registry.models import ModelVersion
from labeling.registry.versions import MANIFEST_FILE, folder_of
from weaksup.formats.objects import write_objects
from weaksup.model_files import DESCRIPTION_FILE, DICTIONARY_FILE, RULES_FILE


def version_zip(version: ModelVersion) -> IO[bytes]:
    """Zip the model with the current type names, dictionary and rules, but no training data. The caller closes it."""
    project, folder, file = version.project, folder_of(version), TemporaryFile()  # noqa: SIM115
    types = ProjectTypes(project)
    with zipfile.ZipFile(file, "w") as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and path.name not in (MANIFEST_FILE, DESCRIPTION_FILE):
                archive.write(path, path.relative_to(folder))
        description = json.loads(Path(folder, DESCRIPTION_FILE).read_bytes())
        _write_jsonl(archive, DESCRIPTION_FILE, [description | {"labels": version.labels(types)}])
        if version.uses_dictionary:
            rows = selectors.entries(project).values_list("text", "type", "frequency").iterator()
            entries = ({"text": text, "type": types.name(pk), "frequency": count} for text, pk, count in rows)
            _write_jsonl(archive, DICTIONARY_FILE, entries)
            rules = ({"pattern": rule.pattern, "label": types.name(rule.type_id)} for rule in project.rules.all())
            _write_jsonl(archive, RULES_FILE, rules)
    file.seek(0)
    return file


def _write_jsonl(archive: zipfile.ZipFile, name: str, values: Iterable[dict[str, Any]]) -> None:
    with archive.open(name, "w", force_zip64=True) as member:
        member.writelines(line.encode() for line in write_objects(values))
