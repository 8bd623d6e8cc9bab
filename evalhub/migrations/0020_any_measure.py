from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("evalhub", "0019_saved_figures")]

    operations = [migrations.AlterField("incident", "measure", models.TextField())]
