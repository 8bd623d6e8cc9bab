"""Telling a lead what needs them: in the app, and at each destination that asks for it."""
