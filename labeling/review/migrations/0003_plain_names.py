from dataclasses import replace
from importlib import import_module
from typing import Any

from django.db import migrations, models

RENAMED = {"said": "predicted_type", "wanted": "target_type"}
OLD_TRIGGERS = import_module("labeling.review.migrations.0002_tallies_and_search").SAMPLES
SAMPLES = replace(
    OLD_TRIGGERS,
    keys={
        RENAMED.get(name, name): f"{{row}}.{RENAMED[name]}" if name in RENAMED else value
        for name, value in OLD_TRIGGERS.keys.items()
    },
)


def rename_group_keys(apps: Any, editor: object) -> None:
    for model in ("Audit", "BulkApproval"):
        for row in apps.get_model("review", model).objects.only("group"):
            if row.group:
                row.group = {RENAMED.get(name, name): value for name, value in row.group.items()}
                row.save(update_fields=["group"])


class Migration(migrations.Migration):
    dependencies = [("review", "0002_tallies_and_search")]

    operations = [
        OLD_TRIGGERS.drop(),
        migrations.RemoveIndex("sample", "sample_relabelled"),
        migrations.RemoveIndex("sample", "sample_pattern"),
        *(migrations.RenameField(model, *names) for model in ("sample", "sampletally") for names in RENAMED.items()),
        migrations.RenameField("sample", "in_force", "current_decision"),
        migrations.AddIndex(
            "sample",
            models.Index(
                fields=["project", "state", "origin", "predicted_type", "target_type", "id", "log_ratio"],
                name="sample_pattern",
            ),
        ),
        SAMPLES.create(),
        migrations.RunPython(rename_group_keys, migrations.RunPython.noop),
    ]
