"""NVIDIA's GPUs through CUDA. It needs the extra `cuda`."""
