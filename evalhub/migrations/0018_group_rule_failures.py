"""Gives the results and summaries that are already stored their groups of rule failures."""

import json
import re
from collections import Counter, defaultdict

from django.db import migrations

KINDS = {
    "rule.trajectory.missing": "not_called",
    "rule.required.lacking": "not_called",
    "rule.trajectory.too_few": "too_few_calls",
    "rule.trajectory.extra": "unexpected_call",
    "rule.forbidden.called": "forbidden_call",
    "rule.schema.unknown_tool": "unknown_tool",
    "rule.trajectory.too_early": "wrong_order",
    "rule.trajectory.wrong_argument": "wrong_argument",
    "rule.schema.bad_argument": "wrong_argument",
    "rule.trajectory.lacks_argument": "missing_argument",
    "rule.params.lacking": "missing_argument",
    "rule.auth.no_resource": "missing_argument",
    "rule.trajectory.extra_argument": "unexpected_argument",
    "rule.auth.no_check": "no_check",
    "rule.auth.denied": "check_denied",
    "rule.auth.too_soon": "check_not_awaited",
    "rule.auth.same_message": "check_not_awaited",
    "rule.auth.other_resource": "other_resource",
}


def groups_of(checks):
    groups = []
    for check in (check for check in checks if check["required"] and not check["passed"]):
        params, kind = check["reason"]["params"], KINDS.get(check["reason"]["code"], "failed")
        tools = params["tools"] if isinstance(params.get("tools"), list) else [params.get("tool", "")]
        argument = params.get("argument") or params.get("arguments") or ""
        argument = ", ".join(argument) if isinstance(argument, list) else re.split(r"(?<=.)[.\[]", argument)[0][:100]
        groups += [(check["rule"], kind, str(tool), argument) for tool in tools]
    return list(dict.fromkeys(groups))


def group_rule_failures(apps, schema_editor):
    Result, RunSummary = apps.get_model("evalhub", "Result"), apps.get_model("evalhub", "RunSummary")
    for run_id in apps.get_model("evalhub", "Run").objects.values_list("pk", flat=True):
        counts = defaultdict(Counter)
        failed = Result.objects.filter(run=run_id, broke_rule=True)
        rows = failed.values_list("pk", "checks", "causes", "model", "version__category", "version__risk_level")
        for pk, checks, causes, model, category, risk in list(rows):
            groups = groups_of(checks)
            added = ["failure:" + json.dumps(group, ensure_ascii=False, separators=(",", ":")) for group in groups]
            Result.objects.filter(pk=pk).update(causes=list(dict.fromkeys([*causes, *added])))
            slices = {"": "", "model": model, "category": category or "", "risk": risk or "", "both": f"{risk}/{category}"}
            for part in slices.items():
                counts[part].update(groups)
        for summary in RunSummary.objects.filter(run=run_id) if counts else []:
            summary.figures["failures"] = [
                dict(zip(["rule", "kind", "tool", "argument", "count"], [*group, count]))
                for group, count in counts[summary.facet, summary.value].most_common()
            ]
            summary.save(update_fields=["figures"])


class Migration(migrations.Migration):
    dependencies = [("evalhub", "0017_failure_types")]

    operations = [migrations.RunPython(group_rule_failures, migrations.RunPython.noop)]
