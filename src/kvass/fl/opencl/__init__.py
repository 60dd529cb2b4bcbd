"""Users' own instructions in OpenCL C."""
