"""Hand-written OpenCL C. Buffers, images, samplers and events are PyOpenCL's own objects."""

from kvass.backends.opencl.sources import Parameter
from kvass.opencl.programs import Kernel, Program, build, load
from kvass.opencl.queues import enqueue, queue

__all__ = ["Kernel", "Parameter", "Program", "build", "enqueue", "load", "queue"]
