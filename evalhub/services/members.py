"""Who belongs to a project, and the links by which they join."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from evalhub.formats.messages import Refusal
from evalhub.models import Invitation, Membership, Project, Role, User
from evalhub.services.tokens import hashed, new_token

INVITATION_LIFE = timedelta(days=7)


def invite(project: Project | None, role: Role) -> str:
    token = new_token()
    expires_at = timezone.now() + INVITATION_LIFE
    Invitation.objects.create(project=project, role=role, token_hash=hashed(token), expires_at=expires_at)
    return token


@transaction.atomic
def invite_owner() -> str | None:
    """A fresh link for as long as the server has no owner."""
    Invitation.objects.filter(project=None).delete()
    return None if User.objects.filter(is_superuser=True).exists() else invite(None, Role.ADMIN)


def find_invitation(token: str) -> Invitation | None:
    return Invitation.objects.filter(token_hash=hashed(token), expires_at__gt=timezone.now()).first()


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> None:
    """Saves the user too, if they are new."""
    # Deleting is the claim: of two people who open one link at once, only one deletes a row.
    claimed, _ = Invitation.objects.filter(pk=invitation.pk).delete()
    if not claimed:
        raise Refusal("invitation.used")
    user.is_superuser |= invitation.project is None
    user.save()
    if invitation.project:
        membership, _ = invitation.project.memberships.get_or_create(user=user, defaults={"role": invitation.role})
        change_role(membership, Role(max(membership.role, invitation.role)))


def change_role(membership: Membership, role: Role) -> None:
    membership.role = role
    membership.save(update_fields=["role"])
