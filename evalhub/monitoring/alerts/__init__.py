"""Telling a lead what needs them: in the app, and at each destination that asks for it."""

from evalhub.monitoring.alerts.due import do_what_is_due
from evalhub.monitoring.alerts.raising import end_alerts, open_alerts, raise_alert
from evalhub.monitoring.alerts.runs import gate_decided

__all__ = ["do_what_is_due", "end_alerts", "gate_decided", "open_alerts", "raise_alert"]
