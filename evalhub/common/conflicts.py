"""A page never overwrites a change that was made after it was shown.

The page carries a ``version`` of what it showed. A view under ``@locked`` compares that with what is stored now, with
``VersionedForm`` for a form with fields, or ``check_version`` for a bare button.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, wraps
from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS
from django.db import transaction
from django.http import HttpRequest, HttpResponseBase, QueryDict
from django.utils.crypto import salted_hmac
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic_core import to_json

from evalhub.common.access import ProjectRequest, View
from evalhub.core.messages import UserError
from evalhub.models import Project

CONFLICT = gettext_lazy(
    "Not saved, because someone changed this data after you opened the page. What you typed is kept. "
    "Check the form and submit it again."
)


def locked(view: View) -> View:
    """Goes under ``project_view``. A POST reads, checks and writes with no other writer in between."""

    @wraps(view)
    def serialised(request: ProjectRequest, **kwargs: Any) -> HttpResponseBase:
        if request.method != "POST":
            return view(request, **kwargs)
        with project_transaction(request.project.pk):
            request.project.refresh_from_db()
            return view(request, **kwargs)

    return serialised


def version_of(state: Any) -> str:
    """Keyed, so that the state may hold a secret."""
    return salted_hmac(__name__, to_json(state, fallback=str), algorithm="sha256").hexdigest()[:12]


def version_input(state: Any) -> SafeString:
    return _hidden("version", version_of(state))


def check_version(request: HttpRequest, state: Any) -> None:
    """For a form that has ``{% version_input state %}``, or a button whose ``version`` is ``state|version_of``."""
    if request.POST.get("version") not in {None, version_of(state)}:
        raise UserError("form.stale")


class VersionedForm(forms.BaseForm):
    """A mixin for a form whose initial values are what is stored. ``{{ form }}`` renders its ``version_input``.

    After a conflict the form is invalid. It keeps what was typed, and its untouched fields take the stored values, so
    that sending it again changes only what this person changed.
    """

    def other_state(self) -> Any:
        """What the form depends on and does not show in a field, such as a status or a stored secret."""
        return None

    @property
    def version_input(self) -> SafeString:
        return _hidden(self.add_prefix("version"), ".".join(self._versions))

    def full_clean(self) -> None:
        conflicts = self._merge_with_stored() if self.is_bound else {}
        super().full_clean()
        for name, text in conflicts.items():
            self.add_error(name, forms.ValidationError(text, code="conflict"))

    def check_unchanged(self) -> None:
        """For a view that acts on what the form showed, and does not show the form again."""
        if self.has_conflict():
            raise UserError("form.stale")

    def has_conflict(self) -> bool:
        """For a button, such as Delete, that needs no valid fields."""
        return self.has_error(NON_FIELD_ERRORS, "conflict")

    @cached_property
    def _versions(self) -> list[str]:
        """One for each field, then one for the rest."""
        return [*(_version_of_texts(_stored(field)) for field in self), version_of(self.other_state())]

    def _merge_with_stored(self) -> dict[str | None, str]:
        versions, sent = self._versions, self.data.get(self.add_prefix("version"))
        if sent is None:
            return {}
        *shown, other_state = sent.split(".")
        if len(shown) != len(self.fields):
            shown = [""] * len(self.fields)  # unknown, so every value that differs is a conflict
        assert isinstance(self.data, QueryDict)
        self.data = data = self.data.copy()
        labels, conflicts = [], dict[str | None, str]()
        for field, was, now in zip(self, shown, versions, strict=False):
            typed = _version_of_texts(data.getlist(field.html_name))
            if now in {was, typed} or field.field.disabled:
                continue
            labels.append(str(field.label))
            if typed == was:
                data.setlist(field.html_name, _stored(field))
            else:
                conflicts[field.name] = _("The saved value is now: %(value)s") % {"value": _stored_in_words(field)}
        if labels or other_state != versions[-1]:
            conflicts[None] = str(CONFLICT)
            secrets = [field for field in self if isinstance(field.field.widget, forms.PasswordInput) and field.data]
            conflicts |= {field.name: _("Enter this value again. Secret values are never shown.") for field in secrets}
        if labels:
            conflicts[None] += " " + _("Changed: %(fields)s.") % {"fields": _(", ").join(labels)}
        return conflicts


def _stored(field: forms.BoundField) -> list[str]:
    """What a browser sends for the field if nobody touches it."""
    widget, value = field.field.widget, field.field.prepare_value(field.initial)
    if isinstance(widget, forms.PasswordInput | forms.FileInput):
        return []
    if isinstance(widget, forms.CheckboxInput):
        return ["on"] if value else []
    shown: Any = widget.format_value(value)
    return shown if isinstance(shown, list) else [str(shown or "")]


def _stored_in_words(field: forms.BoundField) -> str:
    if isinstance(field.field, forms.BooleanField):
        return _("Yes") if field.initial else _("No")
    labels = {str(value): str(label) for value, label in getattr(field.field, "choices", [])}
    return _(", ").join(labels.get(text, text) for text in _stored(field)) or "–"


def _version_of_texts(texts: list[str]) -> str:
    return version_of(sorted(text.strip().splitlines() for text in texts if text.strip()))


def _hidden(name: str, value: str) -> SafeString:
    return format_html('<input type="hidden" name="{}" value="{}">', name, value)


def lock_project(project_id: int) -> None:
    """Makes the project's other writers wait until this transaction ends, so that its reads stay valid."""
    Project.objects.select_for_update(no_key=True).values_list("pk").get(pk=project_id)


@contextmanager
def project_transaction(project_id: int) -> Iterator[None]:
    with transaction.atomic():
        lock_project(project_id)
        yield
