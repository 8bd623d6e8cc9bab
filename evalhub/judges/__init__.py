"""Calling judge models: where they are, how to ask, how fast, and what a failure means."""
