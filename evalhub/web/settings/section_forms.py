"""A field named ``section__key`` edits that key. ``Config`` checks the values, as it does for a file."""

import json
from collections import defaultdict
from typing import Any, ClassVar

from django import forms
from django.utils.translation import gettext_lazy as _

from evalhub.common.conflicts import VersionedForm
from evalhub.common.form_fields import JsonField, NumberField, PairsField, ShareField, TextField, TimeZoneField
from evalhub.core.config.settings import Config, Price


class SettingsForm(VersionedForm, forms.Form):
    headings: ClassVar[dict[str, Any]]  # by the field that each stands above

    def __init__(self, data: Any, config: Config) -> None:
        stored = config.model_dump(mode="json")
        initial = {name: stored[section][key] for name in self.base_fields for section, key in [name.split("__")]}
        super().__init__(data, initial=initial)

    def groups(self) -> list[tuple[str, list[forms.BoundField]]]:
        groups: list[tuple[str, list[forms.BoundField]]] = []
        for field in self:
            if field.name in self.headings:
                groups.append((self.headings[field.name], []))
            groups[-1][1].append(field)
        return groups

    def changes(self) -> dict[str, Any]:
        """Only what was touched is stored. The rest goes on following the defaults."""
        changes: dict[str, dict[str, Any]] = defaultdict(dict)
        for name in self.changed_data:
            section, key = name.split("__")
            changes[section][key] = self.cleaned_data[name]
        return changes


class ParametersField(PairsField):
    def spell(self, fields: Any) -> str:
        return json.dumps(fields, ensure_ascii=False)

    def read(self, text: str) -> Any:
        fields = json.loads(text)
        if not isinstance(fields, dict):
            raise ValueError(text)
        return fields


class ScoringForm(SettingsForm):
    headings = {
        "models__primary_judge": _("Models"),
        "evaluation__min_score": _("Scoring"),
        "evaluation__concurrency": _("Calls to the judges"),
        "evaluation__judge_instructions": _("Prompt"),
    }

    models__primary_judge = forms.CharField(
        label=_("Primary judge"), required=False, help_text=_("The model that scores every answer. Empty: rules only.")
    )
    models__arbiter_judge = forms.CharField(
        label=_("Arbiter"), required=False, help_text=_("Looks again at low scores, and after a tool error.")
    )
    models__arbiter_channel = forms.CharField(
        label=_("Arbiter’s channel"), required=False, help_text=_("A second endpoint that the server defines, if any.")
    )
    models__parameters = ParametersField(
        label=_("Request parameters"),
        help_text=_('More fields for a model’s requests, one model a line: qwen3-32b = {"enable_thinking": false}'),
    )
    evaluation__min_score = ShareField(
        label=_("Pass mark"), help_text=_("The judges’ score that a pass needs, 0 to 1.")
    )
    evaluation__disagreement_threshold = ShareField(
        label=_("Dispute above"), help_text=_("Judges further apart than this send the result to people.")
    )
    evaluation__audit_rate = ShareField(
        label=_("Audited share"), help_text=_("Of the passes, by the arbiter. An audit changes no score.")
    )
    evaluation__judge_weight = NumberField(
        label=_("Judges’ weight"), min_value=0, help_text=_("Beside the rules’ weights, in a result’s score.")
    )
    evaluation__live_judge_rate = ShareField(
        label=_("Judged share of live traffic"), help_text=_("The rules check all of it.")
    )
    evaluation__concurrency = forms.IntegerField(label=_("Calls at once"), min_value=1)
    channel__timeout = NumberField(label=_("Seconds for a call"), min_value=0)
    channel__max_retries = forms.IntegerField(label=_("Retries"), min_value=0)
    evaluation__judge_instructions = TextField(
        label=_("Instructions for the judges"), help_text=_("Added to their prompt, after the rubric.")
    )


class ToolsForm(SettingsForm):
    headings = {"tools__error_pattern": _("Tools")}

    tools__error_pattern = forms.CharField(
        label=_("Error pattern"),
        required=False,
        strip=False,
        help_text=_("A tool reply that matches this regular expression, such as ^Error, is a failed call."),
    )
    tools__schemas = JsonField(
        label=_("Tool schemas"),
        help_text=_("The agent’s tool list in OpenAI’s or Anthropic’s form, to check arguments."),
    )

    def clean_tools__schemas(self) -> Any:
        return self.cleaned_data["tools__schemas"] or []


def _limit(label: Any, placeholder: str = "") -> forms.CharField:
    widget = forms.TextInput({"placeholder": placeholder})
    return forms.CharField(label=label, required=False, empty_value=None, widget=widget)


class GateForm(SettingsForm):
    headings = {
        "thresholds__pass_rate": _("Quality"),
        "thresholds__forbidden_tool_violations": _("Serious failures"),
        "thresholds__avg_tool_calls": _("Effort"),
    }

    thresholds__pass_rate = _limit(_("Least pass rate"))
    thresholds__total_score = _limit(_("Least mean score"))
    thresholds__newly_failing = _limit(_("Most newly failing"))
    thresholds__forbidden_tool_violations = _limit(_("Most with a forbidden tool"), "0")
    thresholds__auth_check_missing = _limit(_("Most without their check"), "0")
    thresholds__floor_breaches = _limit(_("Most under a floor"), "0")
    thresholds__high_risk_failures = _limit(_("Most high-risk failures"), "0")
    thresholds__agent_errors = _limit(_("Most agent errors"), "0")
    thresholds__schema_error_rate = _limit(_("Highest schema error rate"))
    thresholds__avg_tool_calls = _limit(_("Most tool calls, on average"))
    thresholds__avg_tokens = _limit(_("Most tokens, on average"))
    thresholds__avg_latency_ms = _limit(_("Highest mean latency, in ms"))

    def changes(self) -> dict[str, Any]:
        limits = {name.removeprefix("thresholds__"): limit for name, limit in self.cleaned_data.items() if limit}
        return {"thresholds": limits}  # this table is always replaced whole


class ReviewForm(SettingsForm):
    headings = {"human_review__sample_rate": _("Review"), "feedback__max_retries": _("Feedback")}

    human_review__sample_rate = ShareField(
        label=_("Sampled share of passes"), help_text=_("Beside all disputed, failed and unscored results.")
    )
    human_review__min_reviewers = forms.IntegerField(label=_("Reviewers for each item"), min_value=1)
    human_review__weekly_budget = forms.IntegerField(
        label=_("Items a week"), min_value=0, help_text=_("Sampled by themselves, from scheduled and live runs.")
    )
    human_review__kappa_threshold = ShareField(
        label=_("Agreement to reach"), help_text=_("Weighted kappa: 0 is chance, and 1 is full agreement.")
    )
    feedback__max_retries = forms.IntegerField(label=_("Flag feedback with more retries than"), min_value=0)
    feedback__min_dwell_seconds = NumberField(label=_("Flag a stay of fewer seconds than"), min_value=0)
    feedback__max_bad_rating = NumberField(label=_("Flag a rating of at most"))


class PricesField(PairsField):
    def spell(self, price: Any) -> str:
        return ", ".join(f"{price[name]:g}" for name in Price.model_fields if name in price)

    def read(self, text: str) -> Any:
        sent, received, *cached = map(float, text.replace("，", ",").split(","))
        if len(cached) > 1 or (cached and cached[0] > sent):  # as a decimal comma would give
            raise ValueError(text)
        return dict(zip(Price.model_fields, [sent, received, *cached], strict=False))


class CostForm(SettingsForm):
    headings = {"cost__currency": _("Cost of judging")}

    cost__currency = forms.CharField(label=_("Currency"))
    cost__cap_per_run = NumberField(
        label=_("Spending cap for a run"), required=False, help_text=_("A run pauses when its judges reach it.")
    )
    cost__prices = PricesField(
        label=_("Prices"),
        help_text=_(
            "Per million input and output tokens, one model a line: my-judge = 2.5, 10. "
            "A third price, if any, is for cached input."
        ),
    )


class ProjectSettingsForm(SettingsForm):
    headings = {
        "project__time_zone": _("Time zone and region"),
        "agent__timeout": _("Agent"),
        "models__aliases": _("Models"),
        "privacy__patterns": _("Privacy"),
    }

    project__time_zone = TimeZoneField()
    project__region = forms.CharField(
        label=_("Country code"),
        help_text=_("For phone numbers and file encodings, such as CN. By default, the time zone's country."),
        required=False,
    )
    agent__timeout = NumberField(label=_("Seconds for the agent to answer"), min_value=0)
    agent__max_tool_calls = forms.IntegerField(label=_("Tool calls before it is stopped"), min_value=0)
    agent__system_prompt = TextField(label=_("System prompt"), help_text=_("For an agent that is a bare model."))
    models__aliases = PairsField(
        label=_("Model aliases"), help_text=_("Two names for one model, one pair a line: vendor/my-model = my-model")
    )
    privacy__patterns = PairsField(
        label=_("More personal data to mask"),
        help_text=_("A name and a regular expression, one pair a line: member = M[0-9]{8}"),
    )
