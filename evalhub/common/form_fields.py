"""Form fields that the pages of every app share."""

import zoneinfo
from functools import cache
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from evalhub.core.http import is_web_address
from evalhub.core.json_text import laid_out
from evalhub.core.messages.catalogue.stock_rubric import STOCK_WORDING
from evalhub.core.values import split_names
from evalhub.models import Suite


class FormRenderer(TemplatesSetting):
    form_template_name = "partials/form.html"
    field_template_name = "partials/field.html"


@cache
def _zones() -> list[tuple[str, str]]:
    return [(name, name) for name in sorted(zoneinfo.available_timezones() - {"localtime", "Factory"})]


def validate_address(address: str) -> None:
    if not is_web_address(address):
        raise forms.ValidationError(_("Enter the whole URL, starting with https:// or http://, with no spaces."))


class TimeZoneField(forms.ChoiceField):
    def __init__(self, **kwargs: Any) -> None:
        help_text = _("Dates in charts, tables and exports use this time zone.")
        super().__init__(choices=_zones, label=_("Time zone"), help_text=help_text, **kwargs)


class TextField(forms.CharField):
    def __init__(self, *, rows: int = 3, required: bool = False, **kwargs: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows}), required=required, **kwargs)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")  # browsers send CRLF

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(self.prepare_value(initial)) != self.to_python(data)


class WordingField(TextField):
    """A rubric's text. Stock wording is shown in the reader's language, and stays stock unless it is edited."""

    def prepare_value(self, value: Any) -> Any:
        return gettext(value) if value in STOCK_WORDING else value

    def to_python(self, value: Any) -> str:
        typed = super().to_python(value)
        return next((stock for stock in STOCK_WORDING if gettext(stock) == typed), typed)


class LinesField(TextField):
    """A list, one item a line."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class NamesField(LinesField):
    """A list of names, each on its own line or after a comma."""

    def clean(self, value: Any) -> list[str]:
        return split_names(super().clean(value))


class JsonField(forms.JSONField):
    def __init__(self, *, rows: int = 3, **kwargs: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows, "class": "code"}), required=False, **kwargs)

    def prepare_value(self, value: Any) -> Any:
        return "" if value is None else laid_out(value)

    def to_python(self, value: Any) -> Any:
        return None if value is None or not str(value).strip() else super().to_python(value)


class SuiteField(forms.CharField):
    """Names a suite, old or new. The page offers the old ones with ``partials/suites.html``."""

    def __init__(self, **kwargs: Any) -> None:
        widget = forms.TextInput({"list": "suites", "placeholder": Suite.DEFAULT})
        super().__init__(label=_("Suite"), max_length=100, required=False, widget=widget, **kwargs)


class EncodingField(forms.ChoiceField):
    def __init__(self) -> None:
        choices = [
            ("", _("Detect automatically")),
            ("utf-8", "UTF-8"),
            ("gb18030", _("Simplified Chinese (GB18030, GBK)")),
            ("big5", _("Traditional Chinese (Big5)")),
            ("shift_jis", _("Japanese (Shift_JIS)")),
            ("euc-kr", _("Korean (EUC-KR)")),
            ("windows-1252", _("Western European (Windows-1252)")),
            ("windows-1251", _("Cyrillic (Windows-1251)")),
            *((f"windows-{page}", f"Windows-{page}") for page in (874, 1250, *range(1253, 1259))),
        ]
        help_text = _("Choose an encoding if non-English text is not shown correctly.")
        super().__init__(label=_("Text encoding"), choices=choices, required=False, help_text=help_text)


class NumberField(forms.FloatField):
    """Shows 60, not 60.0."""

    def prepare_value(self, value: Any) -> Any:
        return int(value) if isinstance(value, float) and value.is_integer() else value


class ShareField(NumberField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(min_value=0, max_value=1, **kwargs)


class PairsField(LinesField):
    """A table, one ``name = value`` a line."""

    def spell(self, value: Any) -> str:
        return str(value)

    def read(self, text: str) -> Any:
        return text

    def prepare_value(self, value: Any) -> Any:
        return (
            "\n".join(f"{name} = {self.spell(item)}" for name, item in value.items())
            if isinstance(value, dict)
            else value
        )

    def clean(self, value: Any) -> Any:
        pairs = {}
        for line in super().clean(value):
            try:
                name, text = line.split("=", 1)
                pairs[name.strip()] = self.read(text.strip())
            except ValueError:
                raise forms.ValidationError(
                    _("This line does not have the same format as the example: %(line)s") % {"line": line}
                ) from None
        return pairs
