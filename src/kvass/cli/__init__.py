"""The `kvass` command."""
