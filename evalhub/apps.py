from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.utils.translation import gettext

from evalhub.common.priority import give_way_at_each_transaction
from evalhub.core.messages import translate_with


class EvalHubConfig(AppConfig):
    name = "evalhub"

    def ready(self) -> None:
        translate_with(gettext)
        connection_created.connect(give_way_at_each_transaction)
