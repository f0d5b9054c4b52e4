"""Anonymizing a whole study: who is who, the key, the work, and the report on it."""
