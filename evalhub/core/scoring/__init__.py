"""From a trace to its verdict, and from two runs to a diff and the gate's decision."""
