"""Cases, traces, rubrics and reports as values, and their rows in files."""
