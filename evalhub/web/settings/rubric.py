from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from evalhub.formats.messages import Refusal
from evalhub.formats.rubric import GENERAL_ANCHORS, LEVELS, Dimension
from evalhub.models import Role
from evalhub.services.access import ProjectRequest, project_view
from evalhub.services.form_fields import LinesField, NumberField, ShareField, WordingField
from evalhub.services.pages import posted, refusals_on
from evalhub.web.settings.sections import save


class DimensionForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=60)
    weight = NumberField(label=_("Weight"), min_value=0, initial=1)
    floor = ShareField(label=_("Floor"), initial=0, help_text=_("0.5 fails levels 1 and 2, whatever the score."))
    description = WordingField(label=_("What it asks"), rows=1)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for level in LEVELS:
            anchor = WordingField(label=_("Level %(level)s") % {"level": level}, rows=1)
            anchor.widget.attrs["placeholder"] = _(GENERAL_ANCHORS[level])
            self.fields[f"anchor_{level}"] = anchor
        self.fields["examples"] = LinesField(
            label=_("Examples"), rows=1, help_text=_("One a line, each with its level.")
        )

    def settings(self) -> dict[str, Any]:
        entered = self.cleaned_data
        anchors = {level: entered[f"anchor_{level}"] for level in LEVELS if entered[f"anchor_{level}"]}
        return {key: entered[key] for key in ["weight", "floor", "description", "examples"]} | {"anchors": anchors}


RubricForms = forms.formset_factory(DimensionForm, extra=1, can_delete=True, can_delete_extra=False)


@project_view(Role.LEAD)
def edit(request: ProjectRequest) -> HttpResponse:
    formset = RubricForms(posted(request), initial=[_initial(d) for d in request.project.config.dimensions])
    if formset.is_valid():
        kept = [form for form in formset if form.cleaned_data and form not in formset.deleted_forms]
        with refusals_on(request):
            return save(request, {"dimensions": _table(kept)}, request.path)
    return render(request, "settings/rubric.html", {"formset": formset})


def _initial(dimension: Dimension) -> dict[str, Any]:
    return dimension.model_dump() | {f"anchor_{level}": text for level, text in dimension.anchors.items()}


def _table(kept: list[DimensionForm]) -> dict[str, Any]:
    table = {}
    for form in kept:
        name = form.cleaned_data["name"]
        if name in table:
            raise Refusal("config.dimension_name", name=name)
        table[name] = form.settings()
    return table
