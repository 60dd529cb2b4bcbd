"""From a graph of operations on channels to a few kernels, and their launches."""
