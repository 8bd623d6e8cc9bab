"""Traces and spans from production."""
