from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("reviews", "0005_predictions_and_notes_trials"), ("evalhub", "0017_failure_types")]

    operations = [
        migrations.AddField("rating", "failure_types", models.ManyToManyField("evalhub.failuretype", related_name="ratings")),
    ]
