"""The one reader of files: whatever the format, out come rows with their line numbers."""
