"""OpenTelemetry traces: off the ``wire``, ``reading`` each span by its ``conventions``, and ``rebuilding`` a trace."""
