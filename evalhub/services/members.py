"""Who belongs to a project, and the links by which they join or get back in."""

from datetime import timedelta

from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from evalhub.formats.messages import Refusal, say
from evalhub.models import Invitation, Membership, Project, Role, User
from evalhub.services import changes
from evalhub.services.tokens import hashed, new_token

INVITATION_LIFE = timedelta(days=7)
ROLE_NAMES = {Role.REVIEWER: say("role.reviewer"), Role.LEAD: say("role.lead"), Role.ADMIN: say("role.admin")}


@transaction.atomic
def invite(project: Project | None, role: Role) -> str:
    token = new_token()
    expires_at = timezone.now() + INVITATION_LIFE
    Invitation.objects.create(project=project, role=role, token_hash=hashed(token), expires_at=expires_at)
    if project:
        changes.record(project.pk, say("change.invited", role=ROLE_NAMES[role]))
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


@transaction.atomic
def change_role(membership: Membership, role: Role) -> None:
    membership.role = role
    membership.save(update_fields=["role"])
    changes.record(membership.project_id, say("change.role", name=membership.user.username, role=ROLE_NAMES[role]))


@transaction.atomic
def remove_member(membership: Membership) -> None:
    """Their ratings stay."""
    changes.record(membership.project_id, say("change.removed", name=membership.user.username))
    membership.delete()


def reset_by_admin(membership: Membership, admin: User) -> str:
    """Whoever holds the link becomes that person, so it must open no project that the admin could not."""
    user = membership.user
    administered = admin.memberships.filter(role=Role.ADMIN).values("project")
    if not admin.is_superuser and (user.is_superuser or user.memberships.exclude(project__in=administered).exists()):
        raise Refusal("account.beyond_admin", name=user.username)
    changes.record(membership.project_id, say("change.password_link", name=user.username))
    return reset_path(user)


def reset_path(user: User) -> str:
    """It works until the password changes or the person signs in, and for a day at most."""
    uid = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("reset_password", args=[uid, default_token_generator.make_token(user)])
