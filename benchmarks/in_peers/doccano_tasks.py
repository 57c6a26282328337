"""Run a task in doccano's own Python. The request on standard input and the printed result are both JSON."""

import json
import sys
import time
from pathlib import Path

import django
import shortuuid

sys.path.insert(0, ".")
django.setup()

from data_export.celery_tasks import export_dataset
from data_import.celery_tasks import import_dataset
from django.contrib.auth.models import User
from django.core.files import File
from django.core.management import call_command
from django_drf_filepond.models import TemporaryUpload
from examples.models import Example
from label_types.models import SpanType
from labels.models import Span
from projects.models import SequenceLabelingProject


def fill(user, project, types, rows):
    """Create the rows that doccano's import job would, but more quickly."""
    labels = [SpanType.objects.create(project=project, text=name) for name in types]
    examples = Example.objects.bulk_create([Example(project=project, text=text) for text, _ in rows])
    Span.objects.bulk_create(
        Span(example=example, user=user, start_offset=start, end_offset=end, label=labels[index])
        for example, (_, spans) in zip(examples, rows, strict=True)
        for start, end, index in spans
    )


def import_and_export(user, project, path, format):
    """Import and export with doccano's own jobs. The times are CPU seconds, without its start-up."""
    with Path(path).open("rb") as file:
        upload = TemporaryUpload(
            upload_id=shortuuid.uuid(), file_id="f" * 22, upload_name=Path(path).name, upload_type="F"
        )
        upload.file = File(file, upload.file_id)
        upload.save()
    started = time.process_time()
    result = import_dataset(user.pk, project.pk, format, [upload.upload_id], "SequenceLabeling")
    imported = time.process_time()
    exported = export_dataset(project.pk, "JSONL")
    seconds = {"load": imported - started, "export": time.process_time() - imported}
    return {"errors": result["error"], "rows": project.examples.count(), "export": exported, "seconds": seconds}


request = json.load(sys.stdin)
call_command("migrate", verbosity=0)
call_command("create_roles", stdout=sys.stderr)
user = User.objects.create_superuser(request["name"], password=request["password"])
project = SequenceLabelingProject.objects.create(
    name="queries", description="made up", project_type="SequenceLabeling", created_by=user
)
project.add_admin()
print(json.dumps({"fill": fill, "files": import_and_export}[request["task"]](user, project, **request["arguments"])))
