"""Release 0.1.0 did not record what its files held. Its change log says what was edited in the browser, and by whom."""

from bisect import bisect_right

from django.db import migrations

WHOLE_SECTIONS = {"dimensions", "rules", "thresholds"}
STATUSES = ["draft", "active", "retired", "rejected"]


def find_earlier_edits(apps, schema_editor):
    for project in apps.get_model("evalhub", "Project").objects.all():
        log = list(project.changes.order_by("created_at", "pk"))
        project.pushed = pushed_settings(entries(log, "change.settings"))
        project.save(update_fields=["pushed"])
        find_status_changes(project, entries(log, "change.cases", "change.case_status"))
        for entry, case in last_edits(project, entries(log, "change.cases")):
            find_replaced_versions(case, entry)
        for entry, case in last_edits(project, entries(log, "change.known_failures")):
            if case.known_failure and by_person(entry):
                remember(case, "known_failure", [False])
        for case_id in {entry.summary["params"]["case_id"] for entry in entries(log, "change.case_suites")}:
            for case in project.cases.filter(case_id=case_id):
                find_suites_left(project, case)


def pushed_settings(log):
    """What the last push set. For a key that no push changed, a file can only have held the value before the edits."""
    pushed = {}
    for entry in log:
        pushed = by_key(entry.before) | pushed if by_person(entry) else pushed | by_key(entry.after)
    return pushed


def find_status_changes(project, log):
    """The log names only five cases of each change, so an entry is matched by its time."""
    times = [entry.created_at for entry in log]
    for pk, changed_at in list(project.cases.exclude(status="draft").values_list("pk", "status_changed_at")):
        place = bisect_right(times, changed_at)
        if not place or log[place - 1].summary["code"] != "change.case_status":
            continue
        entry, case = log[place - 1], project.cases.get(pk=pk)
        named, params = cases_named(entry), entry.summary["params"]
        if params["status"]["code"] == f"status.{case.status}" and (case.case_id in named or params["n"] > len(named)):
            remember(case, "status", [status for status in STATUSES if status != case.status])
            summary = {"code": "history.status", "params": {"status": params["status"]}}
            case.changes.create(actor=entry.actor, summary=summary, created_at=changed_at)


def find_replaced_versions(case, entry):
    """Any other version may be the one in the file. The next import shows which."""
    current = case.current
    if current.created_at > entry.created_at or not (by_person(entry) or current.author_id):
        return
    on_main_line = case.versions.filter(results__run__branch="").values("pk")
    only_on_branches = case.versions.filter(author=None, results__isnull=False).exclude(pk__in=on_main_line)
    others = case.versions.exclude(pk=current.pk).exclude(pk__in=only_on_branches.values("pk"))
    remember(case, "version", list(others.values_list("number", flat=True)))
    undone = others.filter(number__gt=current.number, created_at__lte=entry.created_at).exclude(author=None)
    if previous := undone.order_by("number").last():
        case.changes.create(actor=entry.actor, version=current, previous=previous, created_at=entry.created_at)


def find_suites_left(project, case):
    ran_in = project.suites.filter(runs__results__version__case=case) | project.suites.filter(name="default")
    for pk in set(ran_in.values_list("pk", flat=True)) - set(case.suites.values_list("pk", flat=True)):
        remember(case, f"suite {pk}", [True])


def last_edits(project, log):
    """Each case whose last entry names it alone, as an edit does and most imports do not."""
    last = {case_id: entry for entry in log for case_id in cases_named(entry)}
    for case_id, entry in last.items():
        if entry.summary["params"]["n"] == 1:
            yield from ((entry, case) for case in project.cases.filter(case_id=case_id).exclude(current=None))


def remember(case, key, values):
    if values:
        case.replaced |= {key: values}
        case.save(update_fields=["replaced"])


def entries(log, *codes):
    return [entry for entry in log if entry.summary["code"] in codes]


def by_person(entry):
    return entry.actor["code"] == "actor.person"


def cases_named(entry):
    cases = entry.summary["params"]["cases"]
    return cases["params"]["names"] if isinstance(cases, dict) else cases


def by_key(settings):
    flat = {}
    for name, section in settings.items():
        flat |= {name: section} if name in WHOLE_SECTIONS else {f"{name}.{key}": section[key] for key in section}
    return flat


class Migration(migrations.Migration):
    dependencies = [("evalhub", "0005_case_history_and_edits")]

    operations = [migrations.RunPython(find_earlier_edits, migrations.RunPython.noop)]
