from typing import Any

from django.db import migrations, models


def mark_gold(apps: Any, editor: object) -> None:
    """Take the stored gold to have been labelled with all of its project's types."""
    for project in apps.get_model("projects", "Project")._base_manager.all():
        newest = project.types.aggregate(newest=models.Max("pk", default=0))["newest"]
        gold = apps.get_model("corpus", "Query").objects.filter(project=project, split__in=("train", "dev", "test"))
        gold.update(newest_type_id=newest)


class Migration(migrations.Migration):
    dependencies = [("corpus", "0004_plain_names_and_search"), ("projects", "0003_plain_names")]

    operations = [
        migrations.AddField(
            "query",
            "newest_type_id",
            models.BigIntegerField(
                help_text="For gold: the highest type id when it was labelled, so higher ones came later.", null=True
            ),
        ),
        migrations.RunPython(mark_gold, migrations.RunPython.noop),
    ]
