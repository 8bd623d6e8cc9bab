from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from evalhub.common.form_fields import LinesField, WordingField
from evalhub.core.records.rubric import Criterion


class CriterionForm(forms.Form):
    """A dimension's wording. Its ``initial`` is the dimension as the settings hold it, with its name."""

    description = WordingField(label=_("Description"), rows=1)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        stored = {key: value for key, value in self.initial.items() if key in Criterion.model_fields}
        self.original = Criterion.model_validate({"name": ""} | stored)
        for level, general in zip(self.original.levels, self.original.scale.anchors, strict=True):
            label, own = _("Level %(level)s") % {"level": level.label}, self.original.anchors.get(level.number)
            self.fields[f"anchor_{level.number}"] = anchor = WordingField(label=label, rows=1, initial=own)
            anchor.widget.attrs["placeholder"] = _(general)
        self.fields["examples"] = LinesField(
            label=_("Examples"), rows=1, help_text=_("One example per line. Say which level each example gets.")
        )

    def criterion(self) -> Criterion:
        """What was not edited stays exactly as it was, so that it alone makes no new rubric."""
        edited, old = {name: self.cleaned_data[name] for name in self.changed_data}, self.original
        anchors = {level: edited.get(f"anchor_{level}", old.anchors.get(level)) for level in old.scale.levels}
        wording = {name: edited[name] for name in ("description", "examples") if name in edited}
        return old.model_copy(update=wording | {"anchors": {level: text for level, text in anchors.items() if text}})
