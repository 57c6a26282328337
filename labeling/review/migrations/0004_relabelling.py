from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


def refresh_statistics(apps: Any, editor: Any) -> None:
    """A rebuilt index has no statistics, and the planner would then choose it for queries that it does not suit."""
    if apps.get_model("review", "Sample").objects.exists():
        editor.execute("ANALYZE review_sample")


class Migration(migrations.Migration):

    dependencies = [
        ('corpus', '0005_newest_type'),
        ('projects', '0003_plain_names'),
        ('registry', '0005_plain_names'),
        ('review', '0003_plain_names'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='NewTypeMatch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('start', models.PositiveIntegerField()),
                ('end', models.PositiveIntegerField()),
                ('key', models.BigIntegerField(help_text="The entry's key.")),
            ],
        ),
        migrations.RemoveConstraint(
            model_name='sample',
            name='one_current_sample_a_text',
        ),
        migrations.AddField(
            model_name='sample',
            name='old_spans',
            field=models.JSONField(help_text='For gold that is labelled again: the labels that it had.', null=True),
        ),
        migrations.AlterField(
            model_name='sample',
            name='origin',
            field=models.CharField(choices=[('entry', 'Entries'), ('query', 'Queries'), ('blind', 'Blind'), ('gold', 'Label again')], default='entry', max_length=5),
        ),
        migrations.AddConstraint(
            model_name='sample',
            constraint=models.UniqueConstraint(condition=models.Q(('state__in', ('pending', 'second', 'check', 'disputed', 'flagged', 'approved', 'rejected')), models.Q(('origin', 'gold'), _negated=True)), fields=('project', 'key', 'origin'), name='one_current_sample_a_text'),
        ),
        migrations.AddConstraint(
            model_name='sample',
            constraint=models.UniqueConstraint(condition=models.Q(('origin', 'gold'), ('state__in', ('pending', 'second', 'check', 'disputed', 'flagged', 'approved', 'rejected'))), fields=('gold',), name='one_current_sample_a_gold_query'),
        ),
        migrations.AddField(
            model_name='newtypematch',
            name='sample',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='new_type_matches', to='review.sample'),
        ),
        migrations.AddField(
            model_name='newtypematch',
            name='type',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='projects.entitytype'),
        ),
        migrations.RunPython(refresh_statistics, migrations.RunPython.noop),
    ]
