"""This module looks up, activates, pins and deletes versions, and manages their folders."""

import json
import shutil
import uuid
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial, reduce
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zlib import crc32

from django.core.files.storage import default_storage

from labeling.common import files
from labeling.jobs.dispatch import require_idle
from labeling.jobs.models import UNFINISHED
from labeling.jobs.run import Run
from labeling.projects.models import Project
from labeling.registry.models import Deployment, ModelVersion
from weaksup.errors import WeaksupError
from weaksup.formats.objects import write_objects
from weaksup.model_files import read_description
from weaksup.splits import text_key

if TYPE_CHECKING:
    from weaksup.taggers.base import Tagger

MANIFEST_FILE = "manifest.jsonl"


def get_deployment(project: Project) -> Deployment | None:
    return Deployment.objects.filter(project=project).select_related("active", "pinned").first()


def active_version(project: Project) -> ModelVersion:
    return _require_deployment(project).active


def starting_seed(project: Project) -> ModelVersion:
    """Return the seed model that the next fine-tune starts from."""
    return _require_deployment(project).seed


def get_version(project: Project, number: int | None) -> ModelVersion:
    """Return the version with this number, or the serving version if the number is None."""
    deployment = _require_deployment(project)
    if number is None:
        return deployment.serving
    if version := project.versions.filter(number=number).first():
        return version
    raise WeaksupError(
        "There is no model {number}; the project's versions go up to {last}.",
        number=number,
        last=project.versions.last(),
    )


def _require_deployment(project: Project) -> Deployment:
    if deployment := get_deployment(project):
        return deployment
    raise WeaksupError("The project has no model yet. Train the seed model first.")


def activate(version: ModelVersion) -> None:
    """Make a version active. Fine-tunes then start from its seed model, unless a newer one has beaten that."""
    with version.project.locked():
        deployment = get_deployment(version.project)
        keeps_seed = deployment and version.parent_id and version.parent_id == deployment.active.parent_id
        changes = {"active": version} if keeps_seed else {"active": version, "better_seed": None}
        Deployment.objects.update_or_create(project=version.project, defaults=changes)


def start_from(seed: ModelVersion) -> None:
    """Make fine-tunes start from this seed model, while the active version stays."""
    Deployment.objects.filter(project=seed.project).update(better_seed=seed)


def pin(project: Project, version: ModelVersion | None) -> None:
    Deployment.objects.filter(project=project).update(pinned=version)


def folder_of(version: ModelVersion) -> Path:
    folder = files.local_folder(version.folder, exclude=MANIFEST_FILE)
    if not folder.is_dir():
        raise WeaksupError(
            "The files of {version} are missing. All processes must share one WEAKSUP_HOME or WEAKSUP_FILES_URL.",
            version=version,
        )
    if name := version.damaged_file(_checksums(folder)):
        files.forget_copy(version.folder)
        raise WeaksupError(
            "{version} is damaged: its file {name} is missing or has changed. Restore a backup, or train again.",
            version=version,
            name=name,
        )
    return folder


def _checksums(folder: Path) -> dict[str, int]:
    """Return the CRC-32 of each of a model's files, by name. A zip has the same, so a backup is checked for free."""
    checksums = {}
    for path in folder.rglob("*"):
        if path.is_file() and path.name != MANIFEST_FILE:
            with path.open("rb") as file:
                chunks = iter(partial(file.read, 2**20), b"")
                checksums[path.relative_to(folder).as_posix()] = reduce(lambda crc, part: crc32(part, crc), chunks, 0)
    return checksums


def learned_keys(version: ModelVersion) -> set[int]:
    """Return the keys of the labelled texts that a version, its seed model or its teacher was trained on."""
    source = version.baseline if version.is_student else version.parent
    return _labelled_keys(version) | (learned_keys(source) if source else set())


def _labelled_keys(version: ModelVersion) -> set[int]:
    """Return the keys of the labelled texts that a version was trained on. Its manifest lists them first."""
    with default_storage.open(f"{version.folder}/{MANIFEST_FILE}") as manifest:
        items = takewhile(lambda item: item["source"] not in ("raw", "entry"), map(json.loads, manifest))
        return {text_key(item["text"]) for item in items}


def generated(version: ModelVersion) -> list[tuple[str, list[list[int]]]]:
    """Return the queries that were generated for a version, each with its spans by type id."""
    if not version.is_augmented:
        return []
    ids = dict(zip(read_description(folder_of(version))["labels"], version.type_ids, strict=True))
    with default_storage.open(f"{version.folder}/{MANIFEST_FILE}") as manifest:
        items = deque(manifest, version.trained_on["generated"])  # they come last
    return [
        (item["text"], [[span["start"], span["end"], ids[span["label"]]] for span in item["spans"]])
        for item in map(json.loads, items)
    ]


def write_draft(draft: Path, tagger: "Tagger", manifest: Iterable[Mapping[str, Any]]) -> None:
    shutil.rmtree(draft, ignore_errors=True)
    tagger.save(draft)
    with (draft / MANIFEST_FILE).open("w", encoding="utf-8") as file:
        file.writelines(write_objects(manifest))


@contextmanager
def storing(run: Run, version: ModelVersion, draft: Path) -> Iterator[None]:
    """Store a new version's files, and remove them again unless the block stores its row."""
    version.folder = f"{version.project.folder}/models/{uuid.uuid4().hex}"
    version.size = sum(path.stat().st_size for path in draft.rglob("*") if path.name != MANIFEST_FILE)
    version.checksums = _checksums(draft)
    # Record the folder first, so that its files can be found if this process is killed.
    earlier_folders = run.params.get("stored", [])
    run.params["stored"] = [*earlier_folders, version.folder]
    run.update_or_stop(params=run.params)
    remove_orphaned_files(version.project, earlier_folders)
    try:
        files.store_folder(draft, version.folder)
        yield
    finally:
        if not version.project.versions.filter(folder=version.folder).exists():
            files.delete_folder(version.folder)


def remove_orphaned_files(project: Project, extra_folders: Iterable[str] = ()) -> None:
    """Remove folders that ended jobs left without a version, and deleted versions' files except the manifests."""
    ended = project.jobs.filter(params__has_key="stored").exclude(state__in=UNFINISHED)
    stored = set(extra_folders).union(*ended.values_list("params__stored", flat=True))
    folders = ModelVersion.with_deleted.filter(project=project).values_list("folder", flat=True)
    for folder in stored.difference(folders):
        files.delete_folder(folder)
    for name in (name for folder in folders.filter(is_deleted=True) for name in files.list_files(folder)):
        if not name.endswith(MANIFEST_FILE):
            default_storage.delete(name)


def delete_version(version: ModelVersion) -> None:
    """Delete a version's files and hide it. Its row and manifest stay, as samples and students refer to them."""
    project = version.project
    with project.locked():
        deployment = get_deployment(project)
        if deployment and version in (deployment.active, deployment.pinned):
            raise WeaksupError("{version} is active or pinned. Put another in its place first.", version=version)
        if child := project.versions.filter(parent=version).last():
            raise WeaksupError(
                "{version} is the seed model of {child}. Delete that first.", version=version, child=child
            )
        require_idle(project.jobs.filter(queue="models"))
        project.versions.filter(pk=version.pk).update(is_deleted=True)
        Deployment.objects.filter(better_seed=version).update(better_seed=None)
    remove_orphaned_files(project)
