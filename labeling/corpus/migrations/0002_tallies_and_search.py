import django.db.models.deletion
import labeling.corpus.models
from django.db import migrations, models

from labeling.common.tallies import Triggers
from weaksup.splits import UNSEEN_KEY_LIMIT

LOADED = {
    "project_id": "{row}.project_id",
    "load_id": "coalesce({row}.load_id, 0)",
    "replaced_by_id": "coalesce({row}.replaced_by_id, 0)",
}
QUERIES = Triggers("corpus_query", "corpus_querytally", LOADED | {"split": "{row}.split"})
ENTRIES = Triggers(
    "corpus_dictionaryentry",
    "corpus_entrytally",
    LOADED
    | {
        "type_id": "{row}.type_id",
        "corrected_with": "{row}.corrected_with",
        "is_unseen": f"({{row}}.key < {UNSEEN_KEY_LIMIT})",
    },
)


class Migration(migrations.Migration):

    dependencies = [
        ('corpus', '0001_initial'),
        ('projects', '0001_initial'),
    ]

    operations = [
        migrations.AlterField(
            model_name='query',
            name='project',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='projects.project'),
        ),
        migrations.CreateModel(
            name='EntryTally',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('project_id', models.BigIntegerField()),
                ('load_id', models.BigIntegerField()),
                ('replaced_by_id', models.BigIntegerField()),
                ('count', models.BigIntegerField()),
                ('type_id', models.BigIntegerField()),
                ('corrected_with', models.CharField(max_length=30)),
                ('is_unseen', models.BooleanField()),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='QueryTally',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('project_id', models.BigIntegerField()),
                ('load_id', models.BigIntegerField()),
                ('replaced_by_id', models.BigIntegerField()),
                ('count', models.BigIntegerField()),
                ('split', models.CharField(max_length=5)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Slice',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('table', models.CharField(max_length=30)),
                ('slot', models.SmallIntegerField()),
                ('segment', models.BigIntegerField()),
                ('bits', models.BinaryField()),
            ],
        ),
        migrations.AddIndex(
            model_name='query',
            index=models.Index(models.F('project'), models.F('split'), labeling.corpus.models.DrawOrder(), condition=models.Q(('frequency__gt', 0), ('split', 'raw')), name='query_lot'),
        ),
        migrations.AddConstraint(
            model_name='slice',
            constraint=models.UniqueConstraint(fields=('table', 'slot', 'segment'), name='one_slice_a_slot'),
        ),
        QUERIES.create(),
        ENTRIES.create(),
    ]
