from django.db import migrations
from django.db.models import F, OuterRef, Subquery


def fill(apps, schema_editor):
    database = schema_editor.connection.alias
    items = apps.get_model("reviews", "ReviewItem").objects.using(database)
    items.update(wanted=F("places"))
    # Putting an item back deleted the skip, so an idle item that still has one was dropped.
    items.filter(status="idle", assignments__state="case_wrong").update(status="dropped", estimated=False)
    # The latest time at which the amendment can have been made.
    changed_at = Subquery(items.filter(pk=OuterRef("item")).values("changed_at"))
    ratings = apps.get_model("reviews", "Rating").objects.using(database)
    ratings.exclude(levels=F("first_levels")).update(amended_at=changed_at)


class Migration(migrations.Migration):
    dependencies = [("reviews", "0002_wanted_ratings_and_amendments")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
