import math
from typing import Any

from django.db import migrations
from django.utils.translation import gettext_noop

STAGE_NAMES = {
    "Dictionary bonus and fusion": "With the dictionary, before any training",
    "Hints, samples, and entries swapped into gold": "Samples, and entries swapped into gold",
    "Hints and samples": "Gold and samples",
}
MARGIN = gettext_noop("A dictionary match wins unless the model finds it {times:.1f} times less likely")


def reword_stages(apps: Any, editor: object) -> None:
    for version in apps.get_model("registry", "ModelVersion")._base_manager.only("stages"):
        for stage in version.stages:
            template, values = stage["name"]
            if "margin" in values:
                template, values = MARGIN, {"times": math.exp(values["margin"])}
            stage["name"] = [STAGE_NAMES.get(template, template), values]
        version.save(update_fields=["stages"])


class Migration(migrations.Migration):
    dependencies = [("registry", "0004_deleted_versions")]

    operations = [
        migrations.RenameModel("Appointment", "Deployment"),
        migrations.RenameField("modelversion", "rival", "baseline"),
        migrations.RunPython(reword_stages, migrations.RunPython.noop),
    ]
