"""Which cases the list shows, and in what order. Its export and its bulk actions use the same filter."""

from typing import Any

from django import forms
from django.db.models import Case as Choice
from django.db.models import F, OuterRef, Q, QuerySet, Subquery, When
from django.http import QueryDict
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from evalhub.cases.cases import main_line
from evalhub.cases.latest_results import WORST_FIRST, latest_result
from evalhub.models import Case, CaseTag, Project

NONE = "none"
RISKS = {"high": _("High risk"), "medium": _("Medium risk"), "low": _("Low risk"), NONE: _("No risk level")}
RESULTS = {verdict.value: verdict.label for verdict in WORST_FIRST} | {NONE: _("Not run yet")}
STATUSES = {**dict(Case.Status.choices), "any": _("Any status")}

# Ascending, each puts first what needs attention first.
SORT_KEYS: dict[str, Any] = {
    "case": F("case_id"),
    "tag": Subquery(CaseTag.objects.filter(case=OuterRef("pk")).order_by("name").values("name")[:1]),
    "risk": Choice(*(When(current__risk_level=risk, then=rank) for rank, risk in enumerate(RISKS))),
    "origin": F("origin"),
    "result": latest_result("rank"),
}


def _choice(label: Any, anything: Any, choices: dict[str, Any]) -> forms.ChoiceField:
    return forms.ChoiceField(
        required=False, choices={"": anything, **choices}, widget=forms.Select({"aria-label": label})
    )


class CaseFilter(forms.Form):
    q = forms.CharField(required=False)
    suite = forms.CharField(required=False, widget=forms.Select({"aria-label": _("Suite")}))
    tag = forms.CharField(required=False, widget=forms.Select({"aria-label": _("Tag")}))
    risk = _choice(_("Risk"), _("Any risk"), RISKS)
    origin = _choice(_("Origin"), _("Any origin"), dict(Case.Origin.choices))
    result = _choice(_("Latest result"), _("Any result"), RESULTS)
    status = _choice(_("Status"), _("Status"), STATUSES)
    sort = forms.ChoiceField(
        required=False, choices=[(sign + key, key) for key in SORT_KEYS for sign in ("", "-")], widget=forms.HiddenInput
    )

    def __init__(self, data: QueryDict, project: Project) -> None:
        super().__init__(data)
        self.project = project
        self.full_clean()

    def offer(self, suites: list[str], tags: list[str]) -> None:
        for name, anything, names in (("suite", _("Any suite"), suites), ("tag", _("Any tag"), tags)):
            offered = sorted({*names, self.cleaned_data.get(name, "")} - {""})  # also one that no case has any more
            self.fields[name].widget.choices = [("", anything), *((each, each) for each in offered)]

    @property
    def query(self) -> str:
        """Never empty, since an export with no query has every case, and the list has only the active ones."""
        return "?" + urlencode({"status": ""} | {name: self.data[name] for name in self.fields if self.data.get(name)})

    @property
    def tells_verdicts(self) -> bool:
        return bool(self.cleaned_data.get("result")) or self.cleaned_data.get("sort", "").endswith("result")

    def matching(self) -> QuerySet[Case]:
        cases, asked = main_line(self.project), self.cleaned_data
        if self.errors:
            return cases.none()
        if q := asked["q"]:
            cases = cases.filter(Q(case_id__icontains=q) | Q(current__input__icontains=q) | Q(current__category=q))
        if (status := asked["status"] or ("any" if q else Case.Status.ACTIVE)) != "any":
            cases = cases.filter(status=status)
        for name, lookup in (("suite", "suites__name"), ("tag", "tags__name"), ("origin", "origin")):
            cases = cases.filter(**{lookup: asked[name]}) if asked[name] else cases
        if risk := asked["risk"]:
            cases = cases.filter(current__risk_level="" if risk == NONE else risk)
        if result := asked["result"]:
            cases = cases.alias(verdict=latest_result("verdict"))
            cases = cases.filter(Q(verdict__isnull=True) if result == NONE else Q(verdict=result))
        return cases

    def in_order(self) -> QuerySet[Case]:
        sort = self.cleaned_data.get("sort") or "case"
        key = SORT_KEYS[sort.removeprefix("-")]
        return self.matching().order_by((key.desc if sort.startswith("-") else key.asc)(nulls_last=True), "case_id")
