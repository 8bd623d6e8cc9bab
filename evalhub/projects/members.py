"""Who belongs to a project, and the links by which they join or get back in."""

from datetime import timedelta
from typing import Any

from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import transaction
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from evalhub.common import audit_log
from evalhub.core.messages import UserError, message
from evalhub.models import Invitation, Membership, Project, Role, User
from evalhub.projects.keys import hashed, new_token, revoke_key

INVITATION_LIFE = timedelta(days=7)
ROLE_NAMES = {
    Role.REVIEWER: message("role.reviewer"),
    Role.LEAD: message("role.lead"),
    Role.ADMIN: message("role.admin"),
}


@transaction.atomic
def invite(project: Project | None, role: Role, created_by: User | None = None) -> str:
    token = new_token()
    expires_at = timezone.now() + INVITATION_LIFE
    Invitation.objects.create(
        project=project, role=role, token_hash=hashed(token), expires_at=expires_at, created_by=created_by
    )
    if project:
        audit_log.record(project.pk, message("change.invited", role=ROLE_NAMES[role]))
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
    # Deleting claims the invitation: if two people open one link at once, only one of them deletes a row.
    claimed, _ = Invitation.objects.filter(pk=invitation.pk).delete()
    if not claimed:
        raise UserError("invitation.used")
    user.is_superuser |= invitation.project is None
    user.save()
    if invitation.project:
        joining = {"role": invitation.role, "invited_by": invitation.created_by}
        membership, _ = invitation.project.memberships.get_or_create(user=user, defaults=joining)
        change_role(membership, Role(max(membership.role, invitation.role)))


@transaction.atomic
def change_role(membership: Membership, role: Role) -> None:
    if role < Role.ADMIN:
        _withdraw_links(membership)
    membership.role = role
    membership.save(update_fields=["role"])
    audit_log.record(
        membership.project_id, message("change.role", name=membership.user.username, role=ROLE_NAMES[role])
    )


@transaction.atomic
def remove_member(membership: Membership, *, revoke_keys: bool = True) -> None:
    """Their ratings stay."""
    _withdraw_links(membership)
    if revoke_keys:
        for key in membership.project.keys.filter(created_by=membership.user):
            revoke_key(key)
    audit_log.record(membership.project_id, message("change.removed", name=membership.user.username))
    membership.delete()


def _withdraw_links(membership: Membership) -> None:
    """An invitation whose maker is not recorded may be theirs too."""
    if membership.role == Role.ADMIN:
        membership.project.invitations.filter(Q(created_by=membership.user) | Q(created_by=None)).delete()


def reset_by_admin(membership: Membership, admin: User) -> str:
    if not _may_reset(admin, membership.user):
        raise UserError("account.beyond_admin", name=membership.user.username)
    audit_log.record(membership.project_id, message("change.password_link", name=membership.user.username))
    return reset_path(membership.user, made_by=admin)


def reset_path(user: User, made_by: User | None = None) -> str:
    """It works until the password changes or the person signs in, and for a day at most."""
    user.password_link_by = made_by
    user.save(update_fields=["password_link_by"])
    uid = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("reset_password", args=[uid, PasswordLinks().make_token(user)])


def _may_reset(admin: User, user: User) -> bool:
    """The link signs its holder in as that person, so it must give access to no project that the admin cannot open."""
    administered = admin.memberships.filter(role=Role.ADMIN).values("project")
    return admin.is_superuser or not (user.is_superuser or user.memberships.exclude(project__in=administered).exists())


class PasswordLinks(PasswordResetTokenGenerator):
    """A link works only while the admin who made it could make it again."""

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        return f"{super()._make_hash_value(user, timestamp)} by {user.password_link_by_id}"

    def check_token(self, user: Any, token: str | None) -> bool:
        return super().check_token(user, token) and (
            not user.password_link_by or _may_reset(user.password_link_by, user)
        )
