from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("reviews", "0003_fill_wanted_dropped_and_amended")]

    operations = [
        migrations.RenameField("reviewitem", "places", "required_ratings"),
        migrations.RenameField("reviewitem", "rehearsed", "used_in_calibration"),
        migrations.RenameField("batchmember", "head_start", "rated_before_draw"),
        migrations.RemoveConstraint("sighting", "one_sighting_per_trace"),
        migrations.RenameModel("Sighting", "ResultView"),
        migrations.AlterField(
            "resultview", "trace", models.ForeignKey("evalhub.trace", models.CASCADE, related_name="result_views")
        ),
        migrations.AlterField(
            "resultview",
            "user",
            models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="result_views"),
        ),
        migrations.AddConstraint(
            "resultview", models.UniqueConstraint(fields=("user", "trace"), name="one_view_per_trace")
        ),
    ]
