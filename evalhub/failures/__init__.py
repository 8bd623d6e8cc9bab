"""Failure types: from a reviewer's note to a check, a fix, and an alert if the failure returns."""
