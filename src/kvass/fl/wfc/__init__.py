"""Wave Function Collapse, in its overlapping model."""
