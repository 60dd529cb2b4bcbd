"""The Python front end: from a live function to typed IR. Start reading at `world`."""
