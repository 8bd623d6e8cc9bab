"""Backup, restore, erasure, retention and deletion."""
