from evalhub.models import ApiKey, Project
from evalhub.services.names import clean_name
from evalhub.services.tokens import hashed, new_token


def create_key(project: Project, name: str) -> str:
    token = f"eh_{new_token()}"
    project.keys.create(name=clean_name(name, limit=100), prefix=token[:9], token_hash=hashed(token))
    return token


def project_of_key(token: str) -> Project | None:
    key = ApiKey.objects.select_related("project").filter(token_hash=hashed(token)).first()
    return key.project if key else None
