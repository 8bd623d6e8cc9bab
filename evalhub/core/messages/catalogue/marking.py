def gettext_noop(text: str) -> str:
    """Mark text for ``makemessages`` without importing Django."""
    return text
