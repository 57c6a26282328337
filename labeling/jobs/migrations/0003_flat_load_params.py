from typing import Any

from django.db import migrations


def flatten(apps: Any, editor: object) -> None:
    """Put a load's file options beside its other parameters, so that a waiting or failed load can still run."""
    for job in apps.get_model("jobs", "Job").objects.filter(kind="load", params__has_key="plan").only("params"):
        job.params["plan"].update(job.params["plan"].pop("options"))
        job.save(update_fields=["params"])


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_speed")]

    operations = [migrations.RunPython(flatten, migrations.RunPython.noop)]
