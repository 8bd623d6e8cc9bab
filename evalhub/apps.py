from django.apps import AppConfig
from django.utils.translation import gettext

from evalhub.core.messages import translate_with


class EvalHubConfig(AppConfig):
    name = "evalhub"

    def ready(self) -> None:
        translate_with(gettext)
