from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from evalhub.common.criterion_form import CriterionForm
from evalhub.common.form_fields import LinesField, NumberField, ShareField, TextField
from evalhub.core.messages import UserError
from evalhub.core.records.scales import scale_of
from evalhub.core.records.scales.base import Scale

LABELS = "labels"


class DimensionForm(CriterionForm):
    name = forms.CharField(label=_("Name"), max_length=60)
    kind = forms.ChoiceField(
        label=_("Scale"),
        required=False,
        choices=[
            ("", _("1 to 5")),
            ("yes_no", _("Yes or no")),
            (LABELS, _("Your own labels")),
            ("checklist", _("Checklist of the case’s expected points")),
        ],
        help_text=_("A new scale clears the level descriptions. Save, and then describe the new levels."),
        widget=forms.Select({"class": "scale-picker"}),
    )
    labels = LinesField(label=_("Your own labels"), help_text=_("2 to 10 labels, one per line, worst first."))
    weight = NumberField(label=_("Weight"), min_value=0, initial=1)
    floor = ShareField(
        label=_("Minimum score"),
        initial=0,
        help_text=_(
            "0.5 fails any level below the middle, whatever the score. “Yes or no” starts at 1, so a no fails."
        ),
    )
    category = forms.CharField(label=_("Only this category"), required=False)
    needs_passages = forms.BooleanField(
        label=_("Needs retrieved passages"), required=False, help_text=_("A result without passages is unscored.")
    )
    judge_notes = TextField(
        label=_("Notes for the judges"),
        rows=2,
        help_text=_("Reviewers do not see these notes, so changing them keeps the ratings."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        setting = self.original.scale.setting
        has_labels = isinstance(setting, tuple)
        self.fields["kind"].initial = LABELS if has_labels else setting
        self.fields["labels"].initial = list(setting) if has_labels else []
        self.fields["needs_passages"].initial = bool(self.original.needs)
        anchors = [name for name in self.fields if name.startswith("anchor_")]
        self.order_fields(["name", "description", "kind", "labels", *anchors, "examples"])

    def clean(self) -> None:
        if self.errors:
            return
        kind, labels = self.cleaned_data["kind"], self.cleaned_data["labels"]
        if kind != LABELS and labels and "labels" in self.changed_data:
            self.add_error("labels", _("To use these labels, choose “Your own labels” as the scale."))
        try:
            self.scale: Scale = scale_of(labels if kind == LABELS else kind or None)
        except UserError as error:
            self.add_error("labels", str(error))
            return
        for level in self.original.scale.levels[len(self.scale.levels) :]:
            if (field := f"anchor_{level}") in self.changed_data and self.cleaned_data[field]:
                self.add_error(field, _("The new scale does not have this level."))

    def settings(self) -> dict[str, Any]:
        criterion, old = self.criterion(), self.original.scale
        settings = criterion.model_dump(exclude={"name"}) | {
            key: self.cleaned_data[key] for key in ["weight", "floor", "category", "judge_notes"]
        }
        settings |= {"scale": self.scale.setting, "needs": "retrieved" if self.cleaned_data["needs_passages"] else None}
        if (type(old), old.levels) != (type(self.scale), self.scale.levels):  # not just a label that was reworded
            typed = self.changed_data
            settings["anchors"] = {
                level: text for level, text in criterion.anchors.items() if f"anchor_{level}" in typed
            }
            if "floor" not in typed and old.default_floor != self.scale.default_floor:
                settings["floor"] = self.scale.default_floor
        return settings
