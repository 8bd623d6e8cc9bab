from typing import Any

from django import forms
from django.db.models import QuerySet
from django.forms.models import model_to_dict
from django.utils.translation import gettext_lazy as _

from evalhub.common.conflicts import VersionedForm
from evalhub.common.criterion_form import CriterionForm
from evalhub.common.files import upload_of
from evalhub.common.form_fields import EncodingField, TextField
from evalhub.core.records.rubric import Criterion, Question
from evalhub.core.tables.rows import Upload
from evalhub.models import Project, User
from reviews.batches import team_of
from reviews.earlier_ratings import questions_to_ask
from reviews.models import MAX_SEED, Levels, Rating, ReviewItem, Ruling
from reviews.rating_files import MAX_NOTE

MAX_SECONDS = 1800


class NoteForm(forms.Form):
    note = TextField(label=_("Note"), rows=2, max_length=MAX_NOTE)

    def problem(self) -> str:
        return str(self.errors["note"][0] if "note" in self.errors else _("Give every dimension a level."))


class LevelsForm(NoteForm):
    """A level for each question that has no valid earlier rating, or ``only`` for some.

    Fields go by position among all questions, since a dimension's name can be any text.
    """

    def __init__(
        self,
        item: ReviewItem,
        data: Any = None,
        *,
        given: Rating | Ruling | None = None,
        only: list[Question] | None = None,
    ) -> None:
        super().__init__(data, initial=model_to_dict(given, ["note", "wrong_step"]) if given else {})
        every = {f"level_{place}": question for place, question in enumerate(item.questions)}
        asked = questions_to_ask(item) if only is None else only
        # What was answered stays in the form, even if earlier ratings have come to cover it since.
        answered = [
            each.criterion for name, each in every.items() if name in self.data or (given and each.key in given.levels)
        ]
        self.questions = {name: each for name, each in every.items() if each in asked or each.criterion in answered}
        self.is_partial = len(self.questions) < len(every)
        for name, question in self.questions.items():
            choices = [(level.number, level.label) for level in question.criterion.levels]
            self.fields[name] = forms.TypedChoiceField(choices=choices, coerce=int)
            self.initial[name] = given.levels.get(question.key) if given else None

    def suggest(self, levels: Levels) -> None:
        self.initial = {**self.initial, **{name: levels.get(question.key) for name, question in self.questions.items()}}

    def rows(self) -> list[tuple[Question, forms.BoundField]]:
        return [(question, self[name]) for name, question in self.questions.items()]

    def levels(self) -> Levels:
        return {question.key: self.cleaned_data[name] for name, question in self.questions.items()}


class TimedForm(NoteForm):
    seconds = forms.FloatField(required=False, min_value=0)

    def clean_seconds(self) -> float | None:
        seconds = self.cleaned_data["seconds"]
        return None if seconds is None else float(min(seconds, MAX_SECONDS))


class RatingForm(LevelsForm, TimedForm):
    wrong_step = forms.IntegerField(required=False, min_value=1, max_value=1_000_000)


class PreferenceForm(TimedForm):
    side = forms.ChoiceField(choices=[(side, side) for side in ("left", "right", "tie")])

    def problem(self) -> str:
        return super().problem() if "note" in self.errors else str(_("Choose left, right or tie."))


class PairSampleForm(forms.Form):
    budget = forms.IntegerField(label=_("Pairs"), min_value=1, max_value=1_000_000)


class ReviewersForm(forms.Form):
    def __init__(self, project: Project, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["reviewers"] = forms.ModelMultipleChoiceField(
            team_of(project),
            required=False,
            widget=forms.CheckboxSelectMultiple,
            label=_("Reviewers"),
            help_text=_("If you select nobody, any member of the project can rate."),
        )


class NamingForm(VersionedForm, ReviewersForm):
    pass


class SampleForm(ReviewersForm):
    budget = forms.IntegerField(
        label=_("Total number of items"),
        required=False,
        min_value=1,
        help_text=_("Leave it empty for the default sample."),
    )
    seed = forms.IntegerField(
        label=_("Seed"),
        required=False,
        min_value=0,
        max_value=MAX_SEED,
        help_text=_("Optional. Enter the seed of an earlier sample to get the same sample again."),
    )


class ReassignForm(forms.Form):
    def __init__(self, project: Project, involved: QuerySet[User], data: Any = None) -> None:
        super().__init__(data)
        self.fields["leaving"] = forms.ModelChoiceField(involved, label=_("From"), empty_label=None)
        self.fields["taking"] = forms.ModelChoiceField(
            team_of(project), label=_("To"), required=False, empty_label=_("Any reviewer of this batch")
        )


class SheetForm(forms.Form):
    reviewer = forms.CharField(
        label=_("Reviewer"), max_length=150, help_text=_("This person does not need an account.")
    )
    limit = forms.IntegerField(label=_("Maximum number of items"), required=False, min_value=1, max_value=1_000_000)
    format = forms.ChoiceField(label=_("Format"), choices=[("xlsx", "Excel"), ("csv", "CSV")])


class RatingImportForm(forms.Form):
    file = forms.FileField(
        label=_("File of ratings"),
        help_text=_(
            "A completed rating sheet, or any table with the columns case_id and reviewer and one column for "
            "each dimension."
        ),
    )
    encoding = EncodingField()

    def upload(self, project: Project) -> Upload:
        return upload_of(self.cleaned_data["file"], self.cleaned_data["encoding"], project.config.region)


class JudgeForm(forms.Form):
    primary_judge = forms.CharField(label=_("Primary judge"), max_length=200)
    arbiter_judge = forms.CharField(label=_("Arbiter"), max_length=200, required=False)


class JudgeNotesForm(forms.Form):
    notes = TextField(
        label=_("Notes for the judges"),
        rows=6,
        max_length=4000,
        help_text=_("Write general guidance, and quote no customer. Reviewers do not see these notes."),
    )


class RoundCriterionForm(VersionedForm, CriterionForm):
    """A general anchor is filled in, as the text to improve."""

    def __init__(self, criterion: Criterion, data: Any, *, prefix: str) -> None:
        anchors = {f"anchor_{level.number}": level.anchor for level in criterion.levels}
        super().__init__(data, prefix=prefix, initial=criterion.model_dump() | anchors)
