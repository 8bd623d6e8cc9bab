"""API keys. Like the token of an invitation, a key is shown once and stored only as a hash."""

import hashlib
import secrets
import time

from django.core.cache import cache
from django.db import transaction

from evalhub.common import audit_log
from evalhub.common.names import clean_name
from evalhub.core.limits import MAX_REQUESTS_A_MINUTE
from evalhub.core.messages import UserError, message
from evalhub.models import ApiKey, Project, User


def new_token() -> str:
    return secrets.token_urlsafe(32)


def hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


@transaction.atomic
def create_key(
    project: Project, name: str, *, ingest_only: bool = False, admin: bool = False, created_by: User | None = None
) -> str:
    if ingest_only and admin:
        raise UserError("key.ingest_or_admin")
    token, name = f"eh_{new_token()}", clean_name(name, limit=100)
    project.keys.create(
        name=name,
        prefix=token[:9],
        token_hash=hashed(token),
        ingest_only=ingest_only,
        admin=admin,
        created_by=created_by,
    )
    audit_log.record(project.pk, message("change.key_made", name=name))
    return token


@transaction.atomic
def revoke_key(key: ApiKey) -> None:
    audit_log.record(key.project_id, message("change.key_revoked", name=key.name))
    key.delete()


def find_key(token: str) -> ApiKey | None:
    return ApiKey.objects.select_related("project").filter(token_hash=hashed(token)).first()


def is_over_its_rate(key: ApiKey) -> bool:
    """Counts this request. The count is the web process's own, so that it needs no Redis."""
    counter = f"requests:{key.token_hash}:{int(time.time() // 60)}"
    cache.add(counter, 0, timeout=120)
    return cache.incr(counter) > MAX_REQUESTS_A_MINUTE
