"""OpenTelemetry traces: off the ``wire``, through the ``dialects`` into ``spans``, and ``rebuilding`` a trace."""
