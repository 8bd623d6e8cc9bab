from urllib.parse import urlsplit

from django.db import models
from django.utils.translation import gettext_lazy as _

from evalhub.models.projects import Project


class JudgeEndpoint(models.Model):
    """An admin's endpoint, in place of the environment's default channel. Not a setting, so no file can change it."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    base_url = models.CharField(_("address"), max_length=2000)
    api_key = models.CharField(_("key"), max_length=4000, blank=True)
    changed_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        """Without the path and query, which may hold a token."""
        parts = urlsplit(self.base_url)
        return f"{parts.scheme}://{parts.netloc}"


class TestedJudge(models.Model):
    """A model that answered its last test."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="tested_judges")
    fingerprint = models.CharField(max_length=12)  # of the model, the address and the key

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "fingerprint"], name="one_test_per_judge")]

    def __str__(self) -> str:
        return self.fingerprint
