import math

from django.conf import settings
from django.db import migrations, models

from labeling.common.tallies import Triggers


def bar(*steps: float) -> str:
    cases = [f"WHEN {{row}}.log_ratio >= {math.log(low)!r} THEN {at}" for at, low in enumerate(steps, 1)]
    return f"CASE {' '.join(reversed(cases))} ELSE 0 END"


ENTRY_BAR = bar(1e-5, 1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7)
QUERY_BAR = bar(0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97)
SAMPLES = Triggers(
    "review_sample",
    "review_sampletally",
    {
        **{name: f"{{row}}.{name}" for name in ("project_id", "state", "origin", "said", "wanted")},
        "bar": f"CASE {{row}}.origin WHEN 'entry' THEN {ENTRY_BAR} ELSE {QUERY_BAR} END",
        "in_bulk": "({row}.bulk_id IS NOT NULL)",
    },
)


class Migration(migrations.Migration):

    dependencies = [
        ('corpus', '0002_tallies_and_search'),
        ('projects', '0001_initial'),
        ('registry', '0001_initial'),
        ('review', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='SampleTally',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('project_id', models.BigIntegerField()),
                ('state', models.CharField(max_length=10)),
                ('origin', models.CharField(max_length=5)),
                ('said', models.BigIntegerField()),
                ('wanted', models.BigIntegerField()),
                ('bar', models.SmallIntegerField(help_text='Of the histogram of ratios, from 0.')),
                ('in_bulk', models.BooleanField()),
                ('count', models.BigIntegerField()),
            ],
        ),
        migrations.AddIndex(
            model_name='sample',
            index=models.Index(fields=['project', 'state', 'origin', 'id'], name='sample_order'),
        ),
        migrations.AddIndex(
            model_name='sample',
            index=models.Index(condition=models.Q(('spans', models.F('proposal')), _negated=True), fields=['project', 'state', 'id'], name='sample_relabelled'),
        ),
        SAMPLES.create(),
    ]
