from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from evalhub.common.conflicts import VersionedForm
from evalhub.common.form_fields import EncodingField, LinesField
from evalhub.core.config.feedback import DEFAULT_SCALE, MEANINGS, RAW_FIELDS
from evalhub.core.privacy.masking import Masker
from evalhub.core.tables import cells
from evalhub.models import Case, Project, Suite
from feedback.models import Source, Topic
from feedback.parsing.proposal import Proposal

COLUMNS = {
    "query": _("The user’s question"),
    "answer": _("The agent’s answer"),
    "retry_count": _("Retries"),
    "dwell_time": _("Time spent on the answer"),
    "task_completion": _("Task completed"),
    "rating": _("User rating"),
    "id": _("Row id"),
    "timestamp": _("Time"),
    "user_id": _("User id"),
    "comment": _("Comment"),
    "trace_id": _("Trace id"),
    "case_id": _("Case id"),
    "history": _("Earlier messages"),
    "context": _("Context"),
    "keywords": _("Expected keywords"),
    "event": _("Event name"),
    "conversation_id": _("Conversation id"),
}
MEANING_LABELS = [_("Asked"), _("Retried"), _("Completed"), _("Left"), _("Rated")]


class UploadForm(forms.Form):
    NEW = "new"

    file = forms.FileField(label=_("File"), help_text=_("CSV, TSV, Excel, JSON or JSONL, also gzipped or zipped."))
    source = forms.ChoiceField(label=_("Read the file as"), required=False)
    encoding = EncodingField()

    def __init__(self, project: Project, *args: Any) -> None:
        super().__init__(*args)
        self.sources = {str(source.pk): source for source in project.feedback_sources.exclude(name=Source.DEFAULT)}
        self.fields["source"].choices = [  # type: ignore[attr-defined]
            ("", _("The saved source with matching columns")),
            *((pk, source.name) for pk, source in self.sources.items()),
            (self.NEW, _("A new source")),
        ]
        if not self.sources:
            del self.fields["source"]


class MappingForm(forms.Form):
    """How to read one file. It is always bound: at first, to the proposal."""

    source = forms.CharField(label=_("Save as a source named"), max_length=100)
    scale_low = forms.FloatField(label=_("Worst rating"))
    scale_high = forms.FloatField(label=_("Best rating"))
    max_bad_rating = forms.FloatField(label=_("Highest rating that counts as bad"))
    dwell_unit = forms.ChoiceField(
        label=_("Unit of the time spent"), choices={"s": _("Seconds"), "ms": _("Milliseconds")}
    )
    date_order = forms.ChoiceField(
        label=_("03/04/2026 means"),
        required=False,
        choices={"": _("Detect from the other dates"), "day_first": _("3 April"), "month_first": _("4 March")},
    )

    def __init__(self, proposal: Proposal, source: str, mask: Masker, data: Any = None) -> None:
        proposed = _as_data(proposal.mapping) | {"source": source}
        super().__init__(data or proposed)
        self.proposal = proposal
        names = dict.fromkeys([*proposal.values, *filter(None, proposal.mapping["columns"].values())])
        for name, label in COLUMNS.items():
            example = proposal.values.get(self.data.get(f"column_{name}", ""), [])[:1]
            self.fields[f"column_{name}"] = forms.ChoiceField(
                label=label,
                choices=[("", "–"), *zip(names, names, strict=True)],
                required=False,
                help_text=cells.excerpt(mask(cells.text(example[0]), name)) if example else "",
            )
        saved = [name for listed in proposal.mapping["events"].values() for name in listed]
        for name in dict.fromkeys([*proposal.event_names(self.data.get("column_event", "")), *saved]):
            choices = [("", _("Not feedback")), *zip(MEANINGS, MEANING_LABELS, strict=True)]
            self.fields[f"event_{name}"] = forms.ChoiceField(label=name, choices=choices, required=False)

    @property
    def column_fields(self) -> list[forms.BoundField]:
        return [self[f"column_{name}"] for name in COLUMNS if name not in RAW_FIELDS]

    @property
    def unit_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.declared_fields if name != "source"]

    @property
    def raw_fields(self) -> list[forms.BoundField]:
        return [*(self[f"column_{n}"] for n in RAW_FIELDS), *(f for f in self if f.name.startswith("event_"))]

    def mapping(self) -> dict[str, Any]:
        """A field left empty is unread only if the file offered it: tomorrow's file may bring the others."""
        chosen = self.cleaned_data
        columns = {name: chosen[f"column_{name}"] for name in COLUMNS}
        meant = {name.removeprefix("event_"): value for name, value in chosen.items() if name.startswith("event_")}
        events = {meaning: [name for name in meant if meant[name] == meaning] for meaning in MEANINGS}
        scale = (chosen["scale_low"], chosen["scale_high"])
        return {
            "columns": {name: to for name, to in columns.items() if to or name in self.proposal.mapping["columns"]},
            "events": events if columns["event"] else {},
            # A scale that no rating has borne out stays open, so that a later file of 0 and 1 is still refused.
            "rating_scale": list(scale) if self.proposal.mapping["rating_scale"] or scale != DEFAULT_SCALE else None,
            "max_bad_rating": chosen["max_bad_rating"],
            "dwell_unit": chosen["dwell_unit"],
            "date_order": chosen["date_order"] or None,
        }


def _as_data(mapping: dict[str, Any]) -> dict[str, str]:
    low, high = mapping["rating_scale"] or DEFAULT_SCALE
    return {
        "scale_low": f"{low:g}",
        "scale_high": f"{high:g}",
        "max_bad_rating": f"{mapping['max_bad_rating']:g}",
        "dwell_unit": mapping["dwell_unit"],
        "date_order": mapping["date_order"] or "",
        **{f"column_{name}": column for name, column in mapping["columns"].items()},
        **{f"event_{name}": meaning for meaning, names in mapping["events"].items() for name in names},
    }


class SourceForm(VersionedForm, forms.Form):
    daily = forms.BooleanField(label=_("Warn when a day has no feedback"), required=False)
    folder = forms.CharField(label=_("Watched folder"), required=False, max_length=1000)
    suite: "forms.ModelChoiceField[Suite]" = forms.ModelChoiceField(
        None,
        label=_("Suite for its drafts"),
        required=False,
        empty_label="–",
        help_text=_("This changes when you accept one of the source’s drafts into another suite."),
    )

    def __init__(self, source: Source, data: Any = None) -> None:
        super().__init__(data, initial={"daily": source.daily, "folder": source.folder, "suite": source.suite_id})
        self.fields["suite"].queryset = source.project.suites.all()  # type: ignore[attr-defined]


class TopicForm(VersionedForm, forms.Form):
    name = forms.CharField(label=_("Name of the topic"), required=False, max_length=100)

    def __init__(self, topic: Topic, data: Any = None) -> None:
        super().__init__(data, initial={"name": topic.name})


class CasesField(forms.TypedMultipleChoiceField):
    """Ids that name no case any more are dropped, not refused: a colleague may have been quicker."""

    def __init__(self) -> None:
        super().__init__(coerce=int, required=False)

    def valid_value(self, value: str) -> bool:
        return value.isdecimal() and len(value) < 19


class DecisionForm(forms.Form):
    """A decision about some drafts, or about all drafts of a topic."""

    action = forms.ChoiceField(choices=[(name, name) for name in ("accept", "reject", "merge")])
    cases = CasesField()
    topic = forms.IntegerField(required=False)
    suite = forms.CharField(required=False)
    into = forms.CharField(required=False)

    def chosen(self, project: Project) -> QuerySet[Case]:
        if topic := self.cleaned_data["topic"]:
            return project.cases.filter(draft__topic=topic, status=Case.Status.DRAFT)
        return project.cases.filter(pk__in=self.cleaned_data["cases"], status=Case.Status.DRAFT)


class SearchForm(forms.Form):
    q = forms.CharField(required=False)
    topic = forms.IntegerField(required=False)


class AcceptForm(forms.Form):
    suite = forms.CharField(required=False)


class PointsForm(VersionedForm, AcceptForm):
    answer = forms.CharField(
        label=_("The correct answer"),
        help_text=_("Optional. The judges compare each answer with this one."),
        required=False,
        widget=forms.Textarea({"rows": 5}),
    )
    points = LinesField(
        label=_("What a good answer must say or do"),
        help_text=_("One point per line. The judges check each answer for these points."),
        rows=6,
    )

    def __init__(self, case: Case, data: Any = None) -> None:
        record = case.record
        super().__init__(data, initial={"answer": record.expected_answer, "points": record.expected_answer_points})
        self.case = case
        self.fields["points"].widget.attrs["autofocus"] = True

    def clean_answer(self) -> str:
        return str(self.cleaned_data["answer"]).replace("\r\n", "\n")

    def other_state(self) -> Any:
        return self.case.status, self.case.record.question_key


class RetirementForm(forms.Form):
    action = forms.ChoiceField(choices=[(name, name) for name in ("retire", "restore")])
    cases = CasesField()
