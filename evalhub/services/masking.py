from evalhub.formats.masking import Masker
from evalhub.models import Project


def masker_for(project: Project) -> Masker:
    """Each project has its own key, so a token says nothing outside it."""
    return Masker(project.masking_key.encode(), project.config.privacy)
