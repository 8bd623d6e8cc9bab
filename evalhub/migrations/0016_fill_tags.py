"""Release 0.1.0 kept a tags column as metadata. The versions stay as they are, so their digests still hold."""

from django.db import migrations

from evalhub.core.records.tags import GROUP_NAMES, read_tags


def fill_tags(apps, schema_editor):
    Case, CaseTag = apps.get_model("evalhub", "Case"), apps.get_model("evalhub", "CaseTag")
    tags = []
    for pk, record in Case.objects.exclude(current=None).values_list("pk", "current__record").iterator(200):
        stated = GROUP_NAMES.apply(record.get("metadata", {})).get("tags")
        tags += [CaseTag(case_id=pk, name=name) for name in read_tags(stated) or ()]
    CaseTag.objects.bulk_create(tags, batch_size=1000, ignore_conflicts=True)


class Migration(migrations.Migration):
    dependencies = [("evalhub", "0015_tags_and_judge_endpoint")]

    operations = [migrations.RunPython(fill_tags, migrations.RunPython.noop)]
