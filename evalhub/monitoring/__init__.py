"""Trends, drift, and other views across runs, ratings and feedback."""
