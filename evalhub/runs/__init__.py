"""Starting, scoring, reporting and comparing runs."""
