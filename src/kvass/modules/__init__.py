"""Saved modules: compiled programs that run without their source."""
