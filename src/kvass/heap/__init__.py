"""Moves graphs of Python objects into a device's heap and back, with generated code."""
