"""Storing and editing cases and suites."""
