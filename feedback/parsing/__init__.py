"""Feedback from any export, as values: reading it, judging its signals and grouping it by topic."""
