"""The CPU device: LLVM, vector lanes and threads."""
