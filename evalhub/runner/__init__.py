"""Running an agent over cases."""
