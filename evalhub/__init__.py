"""EvalHub catches AI agents that get worse in silence."""
