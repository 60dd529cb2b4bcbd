"""Compiled code on disk: the cache, and saved modules."""
