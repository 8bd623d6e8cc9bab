"""A field named ``section__key`` edits that key. ``Config`` checks the values, as it does for a file."""

import json
import re
from collections import defaultdict
from typing import Any, ClassVar

from django import forms
from django.utils.translation import gettext_lazy as _

from evalhub.common.conflicts import VersionedForm
from evalhub.common.form_fields import JsonField, NumberField, PairsField, ShareField, TextField, TimeZoneField
from evalhub.core.config.settings import Config, Price
from evalhub.core.config.suites import suite_may_own


class SettingsForm(VersionedForm, forms.Form):
    headings: ClassVar[dict[str, Any]]  # by the field that each stands above

    def __init__(self, data: Any, config: Config, *, for_suite: bool = False) -> None:
        stored = config.model_dump(mode="json")
        initial = {name: stored[section][key] for name in self.base_fields for section, key in [name.split("__")]}
        super().__init__(data, initial=initial)
        if for_suite:
            self.fields = {name: field for name, field in self.fields.items() if suite_may_own(tuple(name.split("__")))}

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
        label=_("Primary judge"),
        required=False,
        help_text=_("The model that scores every answer. Leave this empty to score with rules only."),
    )
    models__arbiter_judge = forms.CharField(
        label=_("Arbiter"),
        required=False,
        help_text=_("A second model that scores an answer again when the first score is low or a tool call failed."),
    )
    models__arbiter_channel = forms.CharField(
        label=_("Arbiter’s channel"),
        required=False,
        help_text=_("Optional. The name of a second model endpoint that is configured on the server."),
    )
    models__simulated_user = forms.CharField(
        label=_("Simulated user"),
        required=False,
        help_text=_("The model that plays the user in a case with a scenario."),
    )
    models__embedding = forms.CharField(
        label=_("Embedding model"),
        required=False,
        help_text=_("Groups feedback into topics by meaning. Leave this empty to group by shared words."),
    )
    models__parameters = ParametersField(
        label=_("Request parameters"),
        help_text=_(
            'Extra fields to send in requests to a model, one model per line: qwen3-32b = {"enable_thinking": false}'
        ),
    )
    evaluation__min_score = ShareField(
        label=_("Pass mark"), help_text=_("The lowest judges’ score with which an answer passes, from 0 to 1.")
    )
    evaluation__disagreement_threshold = ShareField(
        label=_("Dispute threshold"),
        help_text=_(
            "If the judges’ scores differ by more than this value, the result is marked as disputed, for "
            "people to review."
        ),
    )
    evaluation__audit_rate = ShareField(
        label=_("Audited share"),
        help_text=_("The share of passed results that the arbiter also checks. This audit does not change any score."),
    )
    evaluation__judge_weight = NumberField(
        label=_("Judges’ weight"),
        min_value=0,
        help_text=_("How much the judges’ score counts in a result’s score, compared with the weights of the rules."),
    )
    evaluation__live_judge_rate = ShareField(
        label=_("Share of live traffic to judge"),
        help_text=_("Rules check all live traffic. Judges score only this share."),
    )
    evaluation__concurrency = forms.IntegerField(label=_("Concurrent calls"), min_value=1)
    channel__timeout = NumberField(label=_("Timeout for each call, in seconds"), min_value=0)
    channel__max_retries = forms.IntegerField(label=_("Retries"), min_value=0)
    evaluation__judge_instructions = TextField(
        label=_("Instructions for the judges"),
        help_text=_("This text is added to the judges’ prompt, after the rubric."),
    )


class ToolsForm(SettingsForm):
    headings = {"tools__error_pattern": _("Tools")}

    tools__error_pattern = forms.CharField(
        label=_("Error pattern"),
        required=False,
        strip=False,
        help_text=_("If a tool’s reply matches this regular expression, such as ^Error, the call counts as failed."),
    )
    tools__schemas = JsonField(
        label=_("Tool schemas"),
        help_text=_(
            "The agent’s tool list in OpenAI or Anthropic format. EvalHub uses it to check the arguments of tool calls."
        ),
    )

    def clean_tools__schemas(self) -> Any:
        return self.cleaned_data["tools__schemas"] or []


def _limit(label: Any, placeholder: str = "") -> forms.CharField:
    widget = forms.TextInput({"placeholder": placeholder})
    return forms.CharField(label=label, required=False, empty_value=None, widget=widget)


class BoundsField(PairsField):
    """A limit alone is a minimum. Otherwise: ``min 0.2, max baseline + 0.1``."""

    def spell(self, bounds: Any) -> str:
        return ", ".join(f"{end} {limit}" for end, limit in bounds.items()) if isinstance(bounds, dict) else str(bounds)

    def read(self, text: str) -> Any:
        ends = [re.fullmatch(r"\s*(min|max)\b[\s:=]*(.+)", part.lower()) for part in re.split("[,，]", text)]
        bounds = {end[1]: end[2].strip() for end in ends if end}
        return bounds if len(bounds) == len(ends) else text


class GateForm(SettingsForm):
    headings = {
        "thresholds__pass_rate": _("Quality"),
        "thresholds__forbidden_tool_violations": _("Serious failures"),
        "thresholds__avg_tool_calls": _("Resource use"),
        "thresholds__scores": _("Named scores and dimensions"),
    }

    thresholds__pass_rate = _limit(_("Minimum pass rate"))
    thresholds__total_score = _limit(_("Minimum mean score"))
    thresholds__newly_failing = _limit(_("Maximum newly failing cases"))
    thresholds__forbidden_tool_violations = _limit(_("Maximum results that call a forbidden tool"), "0")
    thresholds__auth_check_missing = _limit(_("Maximum results missing an authorisation check"), "0")
    thresholds__floor_breaches = _limit(_("Maximum results below a dimension’s minimum"), "0")
    thresholds__high_risk_failures = _limit(_("Maximum high-risk failures"), "0")
    thresholds__agent_errors = _limit(_("Maximum agent errors"), "0")
    thresholds__schema_error_rate = _limit(_("Maximum schema error rate"))
    thresholds__avg_tool_calls = _limit(_("Maximum mean number of tool calls"))
    thresholds__avg_tokens = _limit(_("Maximum mean number of tokens"))
    thresholds__avg_latency_ms = _limit(_("Maximum mean latency, in ms"))
    thresholds__scores = BoundsField(
        label=_("Limits on the mean of named scores"),
        help_text=_("A name and its minimum on each line: recall = baseline - 0.02. For a maximum: toxicity = max 0.1"),
    )
    thresholds__dimensions = BoundsField(
        label=_("Limits on the mean of dimensions"), help_text=_("In the same form, from 0 to 1: accuracy = 0.8")
    )

    def changes(self) -> dict[str, Any]:
        limits = {name.removeprefix("thresholds__"): limit for name, limit in self.cleaned_data.items() if limit}
        return {"thresholds": limits}  # this table is always replaced whole


class ReviewForm(SettingsForm):
    headings = {"human_review__sample_rate": _("Review"), "feedback__max_retries": _("Feedback")}

    human_review__sample_rate = ShareField(
        label=_("Share of passed results to sample"),
        help_text=_("The sample also includes all disputed, failed and unscored results."),
    )
    human_review__min_reviewers = forms.IntegerField(label=_("Reviewers for each item"), min_value=1)
    human_review__weekly_budget = forms.IntegerField(
        label=_("Items per week"),
        min_value=0,
        help_text=_("EvalHub samples this many items automatically, from scheduled runs and live traffic."),
    )
    human_review__kappa_threshold = ShareField(
        label=_("Agreement target"),
        help_text=_("Measured as weighted kappa: 0 means no more agreement than chance, and 1 means full agreement."),
    )
    feedback__max_retries = forms.IntegerField(
        label=_("Flag feedback when the number of retries is above"), min_value=0
    )
    feedback__min_dwell_seconds = NumberField(label=_("Flag feedback when seconds spent are below"), min_value=0)
    feedback__max_bad_rating = NumberField(label=_("Flag feedback when the user’s rating is at or below"))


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
        label=_("Spending cap for a run"),
        required=False,
        help_text=_("A run is paused when the cost of its judge calls reaches this amount."),
    )
    cost__prices = PricesField(
        label=_("Prices"),
        help_text=_(
            "The price per million input tokens and per million output tokens, one model per line: my-judge ="
            " 2.5, 10. You can add a third price for cached input tokens."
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
        help_text=_(
            "For example, CN. Used to recognise phone numbers and file encodings. The default is the country "
            "of the time zone."
        ),
        required=False,
    )
    agent__timeout = NumberField(label=_("Timeout for the agent’s answer, in seconds"), min_value=0)
    agent__max_tool_calls = forms.IntegerField(label=_("Maximum tool calls before the agent is stopped"), min_value=0)
    agent__max_turns = forms.IntegerField(label=_("Maximum turns of a simulated user"), min_value=1)
    agent__system_prompt = TextField(
        label=_("System prompt"), help_text=_("Used only when the agent is a model that EvalHub calls directly.")
    )
    models__aliases = PairsField(
        label=_("Model aliases"),
        help_text=_("Two names that mean the same model, one pair per line: vendor/my-model = my-model"),
    )
    privacy__patterns = PairsField(
        label=_("More personal data to mask"),
        help_text=_("A name and a regular expression, one pair per line: member = M[0-9]{8}"),
    )
