from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("evalhub", "0011_plain_labels")]

    operations = [migrations.AlterField("destination", "service", models.CharField(max_length=40))]
