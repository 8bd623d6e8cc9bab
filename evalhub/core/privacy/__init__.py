"""Masking personal data, and erasing the text of records."""
