from typing import Any

import django.db.models.deletion
from django.db import migrations, models
from django.utils.translation import gettext_noop

# Stored verdicts still use these templates, so they must stay in the catalogue.
EARLIER_VERDICTS = [
    gettext_noop("Held back: {on_dev}, more than a point lower."),
    gettext_noop("Held back: {on_dev}, which is no better."),
    gettext_noop("Held back: {on_dev}, and no better {on_unseen}."),
    gettext_noop("Took over: {on_dev}, within a point, and better {on_unseen}."),
    gettext_noop("on unseen entries, {right:.1%} against {before:.1%}"),
]


def retire_scores_on_learned_queries(apps: Any, editor: object) -> None:
    """Mark as old the scores that include learned queries. They left none out, which `trained_on` now counts."""
    for evaluation in apps.get_model("registry", "Evaluation").objects.defer("predictions"):
        if evaluation.scores.get("trained_on"):
            evaluation.data_state = f"old:{evaluation.data_state}"
            evaluation.scores["trained_on"], evaluation.predictions = 0, {}
            evaluation.save()


class Migration(migrations.Migration):
    dependencies = [("registry", "0005_plain_names")]

    operations = [
        migrations.AddField(
            model_name="deployment",
            name="better_seed",
            field=models.ForeignKey(
                help_text="A seed model that beat the active version's.",
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="+",
                to="registry.modelversion",
            ),
        ),
        migrations.RunPython(retire_scores_on_learned_queries, migrations.RunPython.noop),
    ]
