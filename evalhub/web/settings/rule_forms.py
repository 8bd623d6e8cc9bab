from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from evalhub.common.conflicts import VersionedForm
from evalhub.common.form_fields import JsonField, NamesField, NumberField

PATTERNS = _("One a line. A * stands for any text.")


class RuleForm(VersionedForm, forms.Form):
    name = forms.CharField(label=_("Name"), required=False, help_text=_("By default, its type."))
    category = forms.CharField(label=_("Only this category"), required=False)
    weight = NumberField(label=_("Weight"), min_value=0, initial=1)
    required = forms.BooleanField(
        label=_("Required"), required=False, initial=True, help_text=_("Otherwise, breaking it only lowers the score.")
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.order_fields([name for name in self.fields if name not in RuleForm.base_fields])  # what it checks is first

    def settings(self) -> dict[str, Any]:
        """An empty field leaves its key to the default."""
        return {name: value for name, value in self.cleaned_data.items() if value not in (None, "", [])}


class AuthCheckForm(RuleForm):
    tool = forms.CharField(label=_("Checking tool"))
    success = JsonField(label=_("It succeeded if its result has"), rows=1, help_text=_('Such as {"authorized": true}.'))
    guards = NamesField(label=_("Tools that need it first"), required=True, help_text=PATTERNS)
    same = NamesField(label=_("Arguments that must be the same in both"), rows=2, help_text=_("One per line."))


class RequiredParamsForm(RuleForm):
    tool = forms.CharField(label=_("Tool"))
    params = NamesField(label=_("Arguments that it needs"), required=True, help_text=_("One per line."))


class TrajectoryForm(RuleForm):
    mode = forms.ChoiceField(
        label=_("The calls must be"),
        choices=[
            ("in_order", _("As expected and in order, extras allowed")),
            ("strict", _("Exactly as expected, in order")),
            ("unordered", _("Exactly as expected, in any order")),
            ("contains", _("All expected in any order, extras allowed")),
            ("within", _("None but the expected")),
        ],
    )
    arguments = forms.ChoiceField(
        label=_("Their arguments must"),
        choices=[
            ("partial", _("Include the expected")),
            ("exact", _("Equal the expected")),
            ("ignore", _("Not matter")),
        ],
    )
    ignore_failed = forms.BooleanField(label=_("Leave failed calls out"), required=False)
    tools = NamesField(label=_("Only these tools"), initial=["*"], rows=2, help_text=PATTERNS)
    expected = NamesField(
        label=_("Expected tools"), rows=2, help_text=_("For cases with no expected calls, one a line.")
    )


class LimitsForm(RuleForm):
    max_tool_calls = forms.IntegerField(label=_("Most tool calls"), required=False, min_value=0)
    max_tokens = forms.IntegerField(label=_("Most tokens"), required=False, min_value=0)
    max_seconds = NumberField(label=_("Most seconds"), required=False, min_value=0)


RULE_FORMS: dict[str, tuple[type[RuleForm], Any]] = {
    "auth_check": (AuthCheckForm, _("A check or confirmation must succeed before certain calls.")),
    "required_params": (RequiredParamsForm, _("A tool’s calls must have certain arguments.")),
    "trajectory": (TrajectoryForm, _("The calls must match the case’s expected calls.")),
    "limits": (LimitsForm, _("The agent must stay within a number of calls, tokens or seconds.")),
    "keywords": (RuleForm, _("The answer must hold the case’s expected keywords.")),
    "forbidden_tools": (RuleForm, _("The case’s forbidden tools must not be called. Always on.")),
    "required_tools": (RuleForm, _("The case’s required tools must be called. Always on.")),
    "intent": (RuleForm, _("The agent’s intent must be the expected one. Always on.")),
    "tool_schema": (RuleForm, _("Arguments must be valid JSON, and fit the tool’s schema. Always on.")),
}
