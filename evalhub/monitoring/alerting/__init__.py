"""Finding what to alert about, apart from drift. ``evalhub.alerts`` stores and delivers the alerts."""
