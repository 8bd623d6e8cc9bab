from django.db import migrations


def group_again(apps, schema_editor):
    """The topics of 0.1.0 were made anew every day, and did not record whose words their names were."""
    apps.get_model("feedback", "Draft").objects.update(topic=None, grouped=False)
    apps.get_model("feedback", "Topic").objects.all().delete()


class Migration(migrations.Migration):
    dependencies = [("feedback", "0004_rename_columns")]
    operations = [migrations.RunPython(group_again, migrations.RunPython.noop)]
