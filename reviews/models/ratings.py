"""Rating one answer at a time: items, ratings, the samples that they come from, and calibration."""

from datetime import datetime, timedelta
from functools import cached_property
from typing import Self

from django.db import models
from django.db.models import Exists, F, OuterRef, Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from evalhub.core.messages import translated
from evalhub.core.records.report import Figure
from evalhub.core.records.rubric import Question, questions_about
from evalhub.models import CaseVersion, FailureType, Project, Result, Rubric, Run, Suite, Trace, User
from evalhub.models.fields import ValueField

MAX_SEED = 2**63 - 1
LEASE = timedelta(minutes=30)  # of an item in the workbench; renewed while the reviewer works

Levels = dict[str, int]  # by the key of each question
Frame = dict[str, list[int]]  # the ids of the traces in each stratum


class ItemQuerySet(models.QuerySet["ReviewItem"]):
    def of_run(self, run: Run) -> Self:
        """Whichever run queued them. A trace answers the same case version in every run that scores it."""
        return self.filter(rubric=run.rubric_id, trace__in=run.results.values("trace"))

    def whole(self) -> Self:
        """With all that showing one takes."""
        return self.select_related("trace", "version", "rubric", "run")

    def complete(self) -> Self:
        return self.filter(rated__gte=F("required_ratings"))

    def incomplete(self) -> Self:
        return self.filter(rated__lt=F("required_ratings"))

    def waiting(self) -> Self:
        return self.filter(rated__lt=F("wanted"), status=ReviewItem.Status.QUEUED)

    def counted(self) -> Self:
        """Those whose ratings enter the figures."""
        return self.filter(rated__gt=0).exclude(status=ReviewItem.Status.DROPPED)

    def dropped(self) -> Self:
        return self.filter(status=ReviewItem.Status.DROPPED)

    def begun(self) -> Self:
        """Waiting, and already rated or passed on by someone."""
        passed_on = Assignment.objects.exclude(state=Assignment.State.HELD).values("item")
        return self.waiting().filter(Q(rated__gt=0) | Q(pk__in=passed_on))

    def case_wrong(self) -> Self:
        return self.filter(status=ReviewItem.Status.CASE_WRONG)

    def to_adjudicate(self) -> Self:
        return self.counted().complete().filter(split=True, ruling=None)


class ReviewItem(models.Model):
    """An answer under a rubric. Its ratings serve every run that shares both."""

    class Status(models.TextChoices):
        IDLE = "idle"
        QUEUED = "queued"
        CASE_WRONG = "case_wrong"  # according to a reviewer; a lead must check it
        DROPPED = "dropped"  # by a lead: it is in no figure and no later sample

    project = models.ForeignKey(Project, models.CASCADE, related_name="review_items")
    trace = models.ForeignKey(Trace, models.CASCADE, related_name="review_items")
    version = models.ForeignKey(CaseVersion, models.CASCADE, null=True, related_name="review_items")
    # Nearly all items share one rubric, and with an index SQLite would read them all to find a run's.
    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="review_items", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")  # the first to ask; its pass mark finds a split
    label = models.CharField(max_length=200)  # the case id or, for live traffic, the trace id
    trial = models.PositiveIntegerField(default=1)
    answer_id = models.CharField(max_length=16)  # ties a row of a sheet to this answer and rubric, in any store

    status = models.CharField(max_length=10, choices=Status, default=Status.IDLE)
    batch = models.ForeignKey("ReviewBatch", models.SET_NULL, null=True, related_name="served_items")
    queued_at = models.DateTimeField(default=timezone.now)
    position = models.PositiveIntegerField(default=0)
    required_ratings = models.PositiveSmallIntegerField()  # with this many it is complete, and they are shown
    wanted = models.PositiveSmallIntegerField()  # it is offered until it has this many; a later draw can ask for more
    rated = models.PositiveIntegerField(default=0)  # without the ratings of excluded reviewers
    split = models.BooleanField(default=False)  # one reviewer's levels pass it and another's fail it
    used_in_calibration = models.BooleanField(default=False)  # it was discussed, so agreement proves nothing
    changed_at = models.DateTimeField(default=timezone.now)
    estimated = models.BooleanField(default=True)  # the stored estimates know of its latest rating

    objects = ItemQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["trace", "version", "rubric"], name="one_item_per_answer"),
            models.UniqueConstraint(
                fields=["trace", "rubric"], condition=Q(version=None), name="one_item_per_live_answer"
            ),
        ]
        indexes = [
            models.Index(fields=["project", "status"], condition=Q(rated__lt=F("wanted")), name="items_waiting"),
            models.Index(fields=["id"], condition=Q(estimated=False), name="items_to_estimate"),
        ]

    def __str__(self) -> str:
        return f"{self.label} #{self.trial}" if self.trial > 1 else self.label

    def get_absolute_url(self) -> str:
        return reverse("reviews:item", args=[self.project.slug, self.pk])

    @property
    def is_complete(self) -> bool:
        return self.rated >= self.required_ratings

    @property
    def is_waiting(self) -> bool:
        return self.status == self.Status.QUEUED and self.rated < self.wanted

    @cached_property
    def answer(self) -> Result:
        """The case and conversation, as a result that holds no score to leak."""
        return Result(run=self.run, version=self.version, trace=self.trace)

    @cached_property
    def questions(self) -> list[Question]:
        if self.rubric.is_same_for_all:
            return [Question(criterion.name, criterion) for criterion in self.rubric.criteria]
        return questions_about(self.answer.case_record, self.trace.record, self.rubric.criteria)


class Assignment(models.Model):
    """A reviewer's reservation of an item, or why they passed it on. A rating ends it."""

    class State(models.TextChoices):
        HELD = "held", _("Reserved")
        CANNOT_TELL = "cannot_tell", _("Cannot tell")
        CASE_WRONG = "case_wrong", _("The case is wrong")

    item = models.ForeignKey(ReviewItem, models.CASCADE, related_name="assignments")
    reviewer = models.ForeignKey(User, models.CASCADE, related_name="assignments")
    state = models.CharField(max_length=12, choices=State, default=State.HELD)
    held_until = models.DateTimeField()
    note = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "reviewer"], name="one_assignment_per_reviewer")]

    def __str__(self) -> str:
        return f"{self.item} with {self.reviewer}"


class Exclusion(models.Model):
    """A lead has left this person's ratings out of the project's figures. Deleting it takes them back."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="exclusions", db_index=False)
    reviewer = models.ForeignKey(User, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "reviewer"], name="one_exclusion_per_reviewer")]

    def __str__(self) -> str:
        return f"{self.reviewer} left out"


def by_excluded_reviewer(project_field: str) -> Exists:
    return Exists(Exclusion.objects.filter(project=OuterRef(project_field), reviewer=OuterRef("reviewer")))


class RatingQuerySet(models.QuerySet["Rating"]):
    def counted(self) -> Self:
        """Every figure reads ratings through here."""
        return self.filter(~by_excluded_reviewer("item__project"))

    def excluded(self) -> Self:
        return self.filter(by_excluded_reviewer("item__project"))

    def with_exclusion(self) -> Self:
        return self.annotate(is_excluded=by_excluded_reviewer("item__project"))


class Rating(models.Model):
    """It has no levels for the dimensions that its item carries over from an earlier rubric."""

    item = models.ForeignKey(ReviewItem, models.CASCADE, related_name="ratings")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="ratings")
    levels = ValueField[Levels](Levels)
    first_levels = ValueField[Levels](Levels)  # used for agreement; later amendments do not change them
    blind = models.BooleanField(default=True)
    note = models.TextField(blank=True)
    wrong_step = models.PositiveIntegerField(null=True)
    failure_types = models.ManyToManyField(FailureType, related_name="ratings")
    seconds = models.FloatField(null=True)  # unknown for a rating from a file
    created_at = models.DateTimeField(default=timezone.now)
    amended_at = models.DateTimeField(null=True)
    row_dated_at = models.DateTimeField(null=True)  # if the last amendment came from a file, the time that its row gave
    history = ValueField[list[str]](list[str], default=list)  # fingerprints of earlier versions and of imported rows

    objects = RatingQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["item", "reviewer"], name="one_rating_per_reviewer")]

    def __str__(self) -> str:
        return f"{self.item} by {self.reviewer}"

    @property
    def content(self) -> tuple[Levels, str, int | None]:
        return self.levels, self.note, self.wrong_step

    @property
    def changed_at(self) -> datetime:
        return self.amended_at or self.created_at


class Ruling(models.Model):
    item = models.OneToOneField(ReviewItem, models.CASCADE, related_name="ruling")
    lead = models.ForeignKey(User, models.PROTECT, related_name="+")
    levels = ValueField[Levels](Levels)
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.item} ruled by {self.lead}"


class Practice(models.Model):
    """A newcomer has practised on this item. Their levels are not stored, so no figure can count them."""

    item = models.ForeignKey(ReviewItem, models.CASCADE, related_name="practices", db_index=False)
    reviewer = models.ForeignKey(User, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "reviewer"], name="one_practice_per_item")]

    def __str__(self) -> str:
        return f"{self.item} practised by {self.reviewer}"


class ResultView(models.Model):
    """This person has seen the judges' or other people's opinion of this answer."""

    user = models.ForeignKey(User, models.CASCADE, related_name="result_views")
    trace = models.ForeignKey(Trace, models.CASCADE, related_name="result_views")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "trace"], name="one_view_per_trace")]

    def __str__(self) -> str:
        return f"{self.user} saw {self.trace_id}"


class ReviewBatch(models.Model):
    """A random sample of a run or, with no run, the items of a calibration round."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="review_batches")
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="review_batches")
    suite = models.ForeignKey(Suite, models.CASCADE, null=True, related_name="+")
    seed = models.PositiveBigIntegerField()
    # The strata as they were at the draw. A retry or a rescore moves verdicts, but not the odds of being drawn.
    frame = ValueField[Frame](Frame, default=dict)
    automatic = models.BooleanField(default=False)
    reviewers = models.ManyToManyField(User, related_name="+")  # none named: anyone
    created_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["suite"], condition=Q(closed_at=None), name="one_open_batch_per_suite"),
            models.UniqueConstraint(
                fields=["project"], condition=Q(closed_at=None, suite=None, run__isnull=False), name="one_live_batch"
            ),
        ]

    def __str__(self) -> str:
        return self.run.name if self.run else str(_("Calibration round"))

    def get_absolute_url(self) -> str:
        return reverse("reviews:batch", args=[self.project.slug, self.pk])


class Prediction(models.Model):
    """What people would score each answer, as learnt from other answers when the sample was drawn."""

    batch = models.OneToOneField(ReviewBatch, models.CASCADE, related_name="prediction")
    scores = ValueField[dict[int, float]](dict[int, float])  # by trace
    examples = models.PositiveIntegerField()  # the rated answers that it was learnt from

    def __str__(self) -> str:
        return f"prediction for {self.batch}"


class BatchMember(models.Model):
    batch = models.ForeignKey(ReviewBatch, models.CASCADE, related_name="members")
    item = models.ForeignKey(ReviewItem, models.CASCADE, related_name="memberships")
    position = models.PositiveIntegerField()
    stratum = models.CharField(max_length=10)
    probability = models.FloatField()
    rated_before_draw = models.BooleanField(default=False)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["batch", "item"], name="one_member_per_item")]

    def __str__(self) -> str:
        return f"{self.item} in {self.batch}"


class CalibrationRound(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="calibration_rounds")
    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="+")
    dimensions = ValueField[list[str]](list[str])
    items = models.ManyToManyField(ReviewItem, related_name="+")
    new_rubric = models.ForeignKey(Rubric, models.CASCADE, null=True, related_name="+")
    batch = models.OneToOneField(ReviewBatch, models.SET_NULL, null=True, related_name="round")
    baselines_to_pin = models.ManyToManyField(Run, related_name="pinning_rounds")  # once they have been rescored
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["rubric"], condition=Q(new_rubric=None), name="one_open_round_per_rubric")
        ]

    def __str__(self) -> str:
        return gettext(", ").join(map(translated, self.dimensions))

    def get_absolute_url(self) -> str:
        return reverse("reviews:round", args=[self.project.slug, self.pk])

    @property
    def is_closed(self) -> bool:
        return bool(self.batch and self.batch.closed_at)


class NotesTrial(models.Model):
    """New notes for the judges on one dimension, tried by a rescore of held-out answers, whose settings hold them."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="notes_trial")
    dimension = models.TextField()
    adopted_at = models.DateTimeField(null=True)
    baselines_to_pin = models.ManyToManyField(Run, related_name="pinning_trials")  # once they have been rescored

    def __str__(self) -> str:
        return f"{self.dimension} in {self.run}"

    @property
    def notes(self) -> str:
        return next(each.judge_notes for each in self.run.config.dimensions if each.name == self.dimension)


class StoredEstimate(models.Model):
    """A run's human-corrected figures, so that the trend never reads ratings. Rebuildable."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="stored_estimate")
    score = ValueField[Figure | None](Figure, null=True)
    pass_rate = ValueField[Figure | None](Figure, null=True)
    computed_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"estimate of {self.run}"
