"""The files that FL reads and writes: pictures, compiled programs and resource packs."""
