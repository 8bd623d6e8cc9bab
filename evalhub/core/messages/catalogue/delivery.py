"""Why an alert was not delivered."""

from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "delivery.unreachable": _(
        "The address could not be reached. Check the address, and this server’s network and proxy."
    ),
    "delivery.timed_out": _("No complete reply arrived within %(seconds)g seconds."),
    "delivery.rate_limited": _("The service’s rate limit was reached."),
    "delivery.out_of_order": _("The service is busy or unavailable (code %(code)s)."),
    "delivery.redirected": _(
        "The address redirects to another address (code %(code)s). EvalHub does not follow redirects, so enter the final address."
    ),
    "delivery.forbidden": _(
        "This address is not allowed to post messages (code %(code)s). Check its permissions in the service."
    ),
    "delivery.gone": _(
        "The address is wrong, or its bot or group no longer exists (code %(code)s). Enter a new address."
    ),
    "delivery.refused": _("The service refused the message (code %(code)s)."),
    "delivery.unconfirmed": _(
        "The reply is not in this service’s format. Check that the address belongs to the service that you chose."
    ),
    "delivery.bad_signature": _("The signature was refused (code %(code)s). Check the secret and this server’s clock."),
    "delivery.ip_not_allowed": _("The bot does not allow this server’s IP address (code %(code)s)."),
    "delivery.keyword_missing": _("The bot requires a keyword (code %(code)s). Add EvalHub to the bot’s keywords."),
    "delivery.security_settings": _(
        "The bot’s security settings refused the message (code %(code)s). Check the secret, this server’s clock and IP address, and that EvalHub is one of its keywords."
    ),
    "delivery.crashed": _("Sending stopped because of an internal error (%(error)s)."),
    "destination.name_taken": _("There is already a destination named %(name)s."),
    "destination.busy": _("A message was just sent to %(name)s. Try again in a few seconds."),
    "mail.unset": _(
        "This server cannot send e-mail yet. Set EVALHUB_SMTP_HOST and EVALHUB_MAIL_FROM, then restart the server."
    ),
    "mail.unreachable": _("The mail server could not be reached. Check EVALHUB_SMTP_HOST and EVALHUB_SMTP_PORT."),
    "mail.insecure": _(
        "The mail server does not support trusted encryption, or does not support sign-in. Check its certificate, EVALHUB_SMTP_PORT and EVALHUB_SMTP_TLS."
    ),
    "mail.sign_in": _(
        "The mail server refused the sign-in (code %(code)s). Check EVALHUB_SMTP_USER and EVALHUB_SMTP_PASSWORD."
    ),
    "mail.sender": _(
        "The mail server refused the sender (code %(code)s). Check EVALHUB_MAIL_FROM and the sign-in details."
    ),
    "mail.recipient": _("The mail server refused the recipient (code %(code)s). Check the address."),
}
