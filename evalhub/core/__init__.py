"""Plain Python, with no database and no Django."""
