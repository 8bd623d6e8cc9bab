"""Run an agent over cases, in the caller's own process."""
