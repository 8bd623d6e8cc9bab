"""Statistics on plain values. A figure that is undefined is None, never 0 or NaN."""
