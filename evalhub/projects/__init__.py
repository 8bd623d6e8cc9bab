"""Projects, their settings, members and API keys."""
