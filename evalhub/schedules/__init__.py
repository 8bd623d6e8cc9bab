"""Running a suite against a registered agent at set times."""
