"""Telling a lead what needs them: in the app, and at each destination that asks for it."""

from evalhub.monitoring.alerts.incidents import end_alerts, open_alerts, raise_alert

__all__ = ["end_alerts", "open_alerts", "raise_alert"]
