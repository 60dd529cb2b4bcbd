"""`@kvass.kernel`: Python on an explicit grid of threads, with no heap and no copier."""
