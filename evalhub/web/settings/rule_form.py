"""A rule's form, made from its settings."""

from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from django import forms
from django.utils.translation import gettext
from pydantic.fields import FieldInfo

from evalhub.common.conflicts import VersionedForm
from evalhub.common.form_fields import JsonField, NamesField, NumberField
from evalhub.core.scoring.rules.base import Rule

FIELDS: dict[type, type[forms.Field]] = {
    str: forms.CharField,
    bool: forms.BooleanField,
    int: forms.IntegerField,
    float: NumberField,
    list: NamesField,
}


class RuleForm(VersionedForm, forms.Form):
    def __init__(self, rule: type[Rule], data: Any, stored: dict[str, Any]) -> None:
        super().__init__(data, initial=stored)
        for name in sorted(rule.model_fields, key=lambda name: name in Rule.model_fields):  # its own settings first
            if name != "type":
                self.fields[name] = _field(rule.model_fields[name], name, rule.choices)

    def settings(self) -> dict[str, Any]:
        """An empty field leaves its key to the default. A stored empty list is kept, since it may mean "none"."""
        empty_lists = {name: value for name, value in self.initial.items() if value == []}
        return empty_lists | {name: value for name, value in self.cleaned_data.items() if value not in (None, "", [])}


def _field(setting: FieldInfo, name: str, labels: dict[str, str]) -> forms.Field:
    kind: Any = setting.annotation
    while get_origin(kind) in (Annotated, Union, UnionType):
        kind = get_args(kind)[0]
    options: dict[str, Any] = {
        "label": gettext(setting.title or name),
        "help_text": gettext(setting.description or ""),
        "initial": None if setting.is_required() or setting.default == {} else setting.default,
    }
    if get_origin(kind) is Literal:
        choices = [(value, gettext(labels.get(value, value))) for value in get_args(kind)]
        return forms.ChoiceField(choices=choices, **options)
    if (field := FIELDS.get(get_origin(kind) or kind)) is None:
        return JsonField(rows=1, **options)
    if kind in (int, float):
        options["min_value"] = next((limit.ge for limit in setting.metadata if hasattr(limit, "ge")), None)
    return field(required=setting.is_required() and kind is not bool, **options)
