from evalhub.core.privacy.masking import Masker, Privacy
from evalhub.models import Project


def masker_for(project: Project, privacy: Privacy | None = None) -> Masker:
    """Each project has its own key, so a token says nothing outside it. ``privacy`` replaces the project's patterns."""
    return Masker(project.masking_key.encode(), privacy or project.config.privacy, project.config.region)
