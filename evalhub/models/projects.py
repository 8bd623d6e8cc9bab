import secrets
from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from evalhub.core.config.settings import Config
from evalhub.core.privacy.masking import Masker, Privacy
from evalhub.models.fields import ValueField


class User(AbstractUser):
    """A superuser owns the server, and is an admin of every project."""

    sso_subject = models.TextField(null=True, unique=True, editable=False)  # noqa: DJ001 - unique where it is set
    password_link_by = models.ForeignKey("self", models.SET_NULL, null=True, editable=False, related_name="+")


class Role(models.IntegerChoices):
    """Each role may do all that the one before it may."""

    REVIEWER = 1, _("Reviewer")
    LEAD = 2, _("Lead")
    ADMIN = 3, _("Admin")


class Project(models.Model):
    name = models.CharField(_("name"), max_length=100, unique=True)
    slug = models.SlugField(max_length=110, unique=True, allow_unicode=True)
    config = ValueField[Config](Config, sparse=True, shared=True, default=Config)
    pushed = ValueField[dict[str, Any]](dict[str, Any], default=dict)  # each setting as a file last gave it
    masking_key = models.CharField(max_length=64, default=secrets.token_hex)  # see core.privacy.masking
    # Not a setting: no pushed file may destroy data.
    retention_days = models.PositiveIntegerField(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("overview", args=[self.slug])

    @property
    def masker(self) -> Masker:
        return self.masker_with(self.config.privacy)

    def masker_with(self, privacy: Privacy) -> Masker:
        """Each project has its own key, so a token says nothing outside it."""
        return Masker(self.masking_key.encode(), privacy, self.config.region)


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role)
    invited_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_role_per_project")]

    def __str__(self) -> str:
        return f"{self.user} in {self.project}"


class Invitation(models.Model):
    """A link that works once. The one without a project makes the server's owner."""

    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="invitations")
    role = models.PositiveSmallIntegerField(choices=Role)
    token_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return f"{self.get_role_display()} in {self.project}"


class ApiKey(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="keys")
    name = models.CharField(_("name"), max_length=100)
    prefix = models.CharField(max_length=12)  # enough to recognise a key, and no more
    ingest_only = models.BooleanField(default=False)
    admin = models.BooleanField(default=False)  # it may also erase
    token_hash = models.CharField(max_length=64, unique=True)
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name
