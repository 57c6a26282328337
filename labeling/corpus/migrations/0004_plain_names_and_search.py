from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("corpus", "0003_document_fields")]

    operations = [migrations.DeleteModel("Slice"), migrations.RenameField("upload", "survey", "preview")]
