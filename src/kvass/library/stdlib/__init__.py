"""Parts of the standard library that few programs use. The registry imports each on demand."""
