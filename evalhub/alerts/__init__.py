"""Alerts for leads, shown in the app and sent to each destination that subscribes to them."""
