from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("projects", "0002_project_is_deleted")]

    operations = [migrations.RenameField("project", "doubled_percent", "double_annotation_percent")]
