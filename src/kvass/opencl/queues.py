"""The queue in which a device's hand-written kernels, and Python functions, take their turns."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import pyopencl as cl

from kvass import backends
from kvass.backends.opencl.device import OpenCLDevice
from kvass.errors import DeviceError
from kvass.launch import futures
from kvass.launch.blocks import DeviceName

T = TypeVar("T")

_queues: dict[OpenCLDevice, cl.CommandQueue] = {}


def resolve(device: DeviceName) -> OpenCLDevice:
    name = device or os.environ.get("KVASS_DEVICE", "")
    if name == "gpu":  # its best way may not be OpenCL
        name = next(iter(backends.devices(kind="gpu", api="opencl")), name)
    is_other_default = device is None and isinstance(name, str) and not name.startswith("opencl")
    found = backends.resolve("opencl" if is_other_default else name)
    if not isinstance(found, OpenCLDevice):
        raise DeviceError(f"OpenCL C needs an OpenCL device, and {found.info}, is none")
    return found


def queue_of(device: OpenCLDevice) -> cl.CommandQueue:
    """Not the one that maps use, so that a Python function in it may call one."""
    with device.driver() as own:
        if device not in _queues:
            timed = cl.command_queue_properties.PROFILING_ENABLE
            _queues.setdefault(device, cl.CommandQueue(own.context, properties=timed))
        return _queues[device]


def queue(device: DeviceName = None) -> cl.CommandQueue:
    """PyOpenCL's queue for the device. Make arrays, images and samplers with it or its context."""
    return queue_of(resolve(device))


def is_synchronous() -> bool:
    return os.environ.get("KVASS_SYNC", "") not in ("", "0")


def enqueue(function: Callable[..., T], *args: Any, device: DeviceName = None) -> futures.Future[T]:
    """Call `function(*args)` in another thread, after what is in the queue and before the rest."""
    target = resolve(device)
    commands = queue_of(target)
    with target.driver():
        earlier, gate = cl.enqueue_marker(commands), cl.UserEvent(commands.context)
        cl.enqueue_barrier(commands, wait_for=[gate])
        commands.flush()

    def take_turn() -> T:
        with target.driver():
            earlier.wait()
        return function(*args)

    future = futures.submit(target, take_turn, [])
    future.add_done_callback(lambda _: gate.set_status(cl.command_execution_status.COMPLETE))
    if is_synchronous():
        future.result()
    return future
