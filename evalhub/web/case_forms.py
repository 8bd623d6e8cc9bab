from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from evalhub.cases.cases import main_line
from evalhub.common.conflicts import VersionedForm
from evalhub.common.form_fields import EncodingField, JsonField, LinesField, NamesField, SuiteField, TextField
from evalhub.core.json_text import laid_out
from evalhub.core.limits import MAX_ID_LENGTH
from evalhub.core.messages import UserError
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.case_rows import case_row, parse_case
from evalhub.core.records.tags import clean_tags
from evalhub.core.tables.rows import with_labels
from evalhub.core.values import split_names
from evalhub.models import Case, Project

RISKS = [("", "–"), ("low", _("Low")), ("medium", _("Medium")), ("high", _("High"))]
ONE_A_LINE = _("One per line.")


class CaseImportForm(forms.Form):
    file = forms.FileField(
        label=_("File"),
        help_text=_(
            "JSONL, JSON, YAML, CSV, TSV or xlsx. Each row needs a case_id and an input. Files from promptfoo, "
            "Langfuse, Ragas and DeepEval also work."
        ),
    )
    suite = SuiteField(
        help_text=_(
            "The cases are added to this suite. Leave this empty to use the file’s suites column, if it has one. "
            "If a case already exists and its content is different, it gets a new version."
        )
    )
    encoding = EncodingField()
    force = forms.BooleanField(
        label=_("Undo edits made in the browser"),
        required=False,
        help_text=_(
            "If this is not selected, a case that was edited in the browser keeps its edits, unless the case "
            "has also changed in the file."
        ),
    )


class CaseForm(VersionedForm, forms.Form):
    case_id = forms.CharField(label=_("Case id"), max_length=MAX_ID_LENGTH)
    category = forms.CharField(label=_("Category"), required=False)
    risk_level = forms.ChoiceField(label=_("Risk"), choices=RISKS, required=False)
    input = TextField(label=_("Input"), help_text=_("What the user says."))
    user_scenario = TextField(
        label=_("User scenario"),
        rows=2,
        help_text=_("Who the user is and what they want. A model then plays the user, and the input is optional."),
    )
    expected_answer_points = LinesField(
        label=_("Expected points"), help_text=_("The points that a good answer includes, one per line.")
    )
    expected_answer = TextField(label=_("Expected answer"), rows=2)
    context = TextField(label=_("Context"), rows=2, help_text=_("Facts that the agent is given, as text or JSON."))
    expected_keywords = LinesField(label=_("Expected keywords"), rows=2, help_text=ONE_A_LINE)
    expected_documents = LinesField(
        label=_("Expected documents"), rows=2, help_text=_("The ids of the passages to retrieve, one per line.")
    )
    required_tools = NamesField(label=_("Required tools"), rows=2, help_text=ONE_A_LINE)
    forbidden_tools = NamesField(label=_("Forbidden tools"), rows=2, help_text=ONE_A_LINE)
    expected_calls = JsonField(
        label=_("Expected calls"),
        rows=2,
        help_text=_(
            'For example, [{"name": "lookUp", "arguments": {"id": "A1"}}]. An empty list means that the agent'
            " must not call any tool."
        ),
    )
    case_rules = JsonField(
        label=_("Case rules"),
        rows=2,
        help_text=_('Rules for this case only, such as [{"type": "answer", "match": "contains", "value": "30 days"}].'),
    )
    tool_replies = JsonField(
        label=_("Tool replies"),
        rows=2,
        help_text=_('Replies to use instead of running tools, such as [{"name": "lookUp", "result": "Shipped"}].'),
    )
    history = JsonField(
        label=_("History"), rows=2, help_text=_('Earlier messages, such as [{"role": "user", "content": "Hello"}].')
    )
    expected_intent = forms.CharField(label=_("Expected intent"), required=False)
    min_score = forms.FloatField(
        label=_("Pass mark"),
        required=False,
        min_value=0,
        max_value=1,
        help_text=_("Replaces the project’s pass mark for this case."),
    )
    known_failure = forms.BooleanField(
        label=_("Known failure"),
        required=False,
        help_text=_("Until this case has passed once, the gate reports its failure but does not fail the run for it."),
    )
    tags = NamesField(label=_("Tags"), rows=2, help_text=_("One per line. Changing tags makes no new version."))
    suites = LinesField(label=_("Suites"), rows=2, help_text=ONE_A_LINE)

    def __init__(self, data: Any, project: Project, case: Case | None) -> None:
        initial: dict[str, Any] = {"suites": ["default"]}
        if case:
            context = "" if case.record.context is None else laid_out(case.record.context)
            initial = case_row(case.record) | {"context": context, "suites": [s.name for s in case.suites.all()]}
            initial["tags"] = [tag.name for tag in case.tags.all()]
        super().__init__(data, initial=initial)
        self.project, self.case = project, case
        self.fields["case_id"].disabled = case is not None

    def other_state(self) -> Any:
        return self.case and self.case.status

    def clean_case_id(self) -> str:
        case_id: str = self.cleaned_data["case_id"]
        if not self.case and main_line(self.project).filter(case_id=case_id).exists():
            raise forms.ValidationError(_("There is already a case with this id."))
        return case_id

    def clean_user_scenario(self) -> str:
        scenario: str = self.cleaned_data["user_scenario"]
        if not (scenario or self.cleaned_data.get("input")):
            self.add_error("input", self.fields["input"].error_messages["required"])
        return scenario

    def clean_tags(self) -> list[str]:
        try:
            return clean_tags(self.cleaned_data["tags"])
        except UserError as error:
            raise forms.ValidationError(str(error)) from None

    def clean_suites(self) -> list[str]:
        """A comma separates two suites, unless one already has that name."""
        existing = set(self.project.suites.values_list("name", flat=True))
        lines = self.cleaned_data["suites"]
        return [name for line in lines for name in ([line] if line in existing else split_names([line]))]

    def record(self) -> CaseRecord:
        """What was not touched stays as stored, to the character, so that saving alone makes no new version."""
        edited = {name: self.cleaned_data[name] for name in self.changed_data if name != "suites"}
        try:
            return parse_case((case_row(self.case.record) if self.case else {}) | edited, self.project.config.zone)
        except UserError as error:
            labels = {name: str(field.label) for name, field in self.fields.items()}
            raise UserError.of(with_labels(error.message, labels)) from None


def changed_fields(before: CaseRecord, after: CaseRecord) -> list[tuple[str, str, str]]:
    """The label of each field that differs, with its two values as the form shows them."""
    old, new = case_row(before), case_row(after)
    fields = CaseForm.base_fields | {"metadata": JsonField(label=_("Metadata"))}

    def shown(name: str, value: Any) -> str:
        if name == "risk_level":
            return str(dict(RISKS)[value or ""])
        if value is None:
            return "–"
        return "\n".join(value) if isinstance(fields[name], LinesField) else laid_out(value)

    return [
        (str(field.label), shown(name, old.get(name)), shown(name, new.get(name)))
        for name, field in fields.items()
        if old.get(name) != new.get(name)
    ]
