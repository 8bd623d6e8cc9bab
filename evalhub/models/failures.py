from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from evalhub.core.scoring.failure_checks import FailureCheck
from evalhub.models.cases import Case
from evalhub.models.projects import Project, User
from evalhub.models.runs import Run


class FailureTypeQuerySet(models.QuerySet["FailureType"]):
    def checks(self) -> list[FailureCheck]:
        return [each.as_check for each in self.filter(is_checked=True).order_by("pk")]


class FailureType(models.Model):
    """A mistake that the team has named. People tag it on their ratings, and a rule or the judge can find it."""

    class State(models.TextChoices):
        CAME_BACK = "came_back", _("Came back")
        OPEN = "open", _("Not fixed")
        FIXED = "fixed", _("Fixed")

    project = models.ForeignKey(Project, models.CASCADE, related_name="failure_types")
    name = models.CharField(_("Name"), max_length=80)
    description = models.TextField(_("Description"), blank=True)
    owner = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    fixed_at = models.DateTimeField(null=True)
    cases = models.ManyToManyField(Case, related_name="guarded_failures")  # where it was seen before it was fixed
    rule_cause = models.TextField(blank=True)  # the group of rule failures that it was made from
    is_checked = models.BooleanField(default=False)  # by the judge, in every run
    trial = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")  # the check, on rated answers
    created_at = models.DateTimeField(default=timezone.now)

    objects = FailureTypeQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_failure_type_per_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("failure_type", args=[self.project.slug, self.pk])

    @property
    def version(self) -> list[object]:
        """What a button on an older page must not undo."""
        return [self.state, self.fixed_at, self.is_checked, self.trial_id]

    @property
    def as_check(self) -> FailureCheck:
        return FailureCheck(type_id=self.pk, name=self.name, description=self.description)


class FailureComment(models.Model):
    failure_type = models.ForeignKey(FailureType, models.CASCADE, related_name="comments")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.author} on {self.failure_type}"
