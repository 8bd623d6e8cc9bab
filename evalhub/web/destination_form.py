from typing import Any

from django import forms
from django.conf import settings
from django.utils.translation import gettext_lazy as _

from evalhub.alerts.channels import CHANNELS
from evalhub.common.conflicts import VersionedForm
from evalhub.common.form_fields import validate_address
from evalhub.models.alerts import Alert, Destination

OFF_AT_FIRST = {Alert.Kind.FINISHED_RUN, Alert.Kind.BRANCH_GATE}  # on a busy day they would outnumber all other alerts


class DestinationForm(VersionedForm, forms.Form):
    """Not a model form, which would write the stored address and secret back into the page."""

    name = forms.CharField(
        label=_("Name"), max_length=100, help_text=_("The name that leads see, for example “Agent team”.")
    )
    address = forms.CharField(max_length=2000, validators=[validate_address])
    secret = forms.CharField(
        label=_("Signing secret"),
        max_length=500,
        required=False,
        help_text=_(
            "Needed only if the receiver checks signatures. If you change the address, enter the secret again."
        ),
    )
    kinds = forms.MultipleChoiceField(
        label=_("Alerts to send here"), choices=Alert.Kind, widget=forms.CheckboxSelectMultiple
    )
    language = forms.ChoiceField(label=_("Language of the messages"), choices=lambda: settings.LANGUAGES)

    def __init__(self, data: Any, destination: Destination) -> None:
        kinds = destination.kinds or [kind for kind in Alert.Kind if kind not in OFF_AT_FIRST]
        super().__init__(data, initial={"name": destination.name, "kinds": kinds, "language": destination.language})
        self.secrets = [destination.address, destination.secret]
        channel = CHANNELS[destination.service]
        if channel.address_is_email:
            self.fields["address"] = forms.EmailField()
        address = self.fields["address"]
        address.label, address.help_text, address.required = _("Address"), channel.address_help, not destination.pk
        for name in ("address", "secret"):
            widget = self.fields[name].widget
            widget.attrs |= {"autocomplete": "off", "spellcheck": "false"}
            if getattr(destination, name) and destination.pk:
                widget.attrs["placeholder"] = _("A value is saved. Leave this field empty to keep it.")
        if not channel.signs:
            del self.fields["secret"]

    def other_state(self) -> Any:
        return self.secrets
