"""From the text of a script to a checked `syntax.Script`. Nothing here touches a pixel."""
