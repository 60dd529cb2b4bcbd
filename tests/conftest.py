import functools
import os

import pytest
from hypothesis import HealthCheck, settings

import kvass
from kvass import backends, ir, passes

settings.register_profile(
    "default",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("default")

os.environ.setdefault("KVASS_CACHE_SIZE", "0")  # the tests of the cache turn it on

PASSES = """prune inline promote simplify expand_hypot lower_integers lay_out blunt_failures widen
limit_depth loop_tail_calls remove_recursion drive lower_services lower_failures""".split()

CUDA = ["cuda"] if os.environ.get("KVASS_TESTS_NEED_CUDA") or kvass.devices(api="cuda") else []
"""Without the hardware, one more case of every test would only be hundreds of skips."""


def verified(run_pass):
    def run(subject, *args, **kwargs):
        result = run_pass(subject, *args, **kwargs)
        changed = result if isinstance(result, ir.Function) else subject
        ir.verify(*([changed] if isinstance(changed, ir.Function) else changed))
        return result

    return run


@pytest.fixture(scope="session", autouse=True)
def verify_after_every_pass():
    with pytest.MonkeyPatch.context() as patch:
        for name in PASSES:
            patch.setattr(passes, name, verified(getattr(passes, name)))
        yield


@pytest.fixture(autouse=True)
def default_settings(monkeypatch):
    monkeypatch.delenv("KVASS_DEVICE", raising=False)
    monkeypatch.delenv("KVASS_LANES", raising=False)


def choose(name, monkeypatch):
    if name == "lanes":
        monkeypatch.setenv("KVASS_LANES", "4")
    elif name in ("opencl", "cuda"):
        if not kvass.devices(api=name):
            is_needed = os.environ.get(f"KVASS_TESTS_NEED_{name.upper()}")
            (pytest.fail if is_needed else pytest.skip)(" ".join(backends.advice(name)))
        monkeypatch.setenv("KVASS_DEVICE", name)
    return name


@pytest.fixture(params=["scalar", "lanes", "opencl", *CUDA])
def everywhere(request, monkeypatch):
    """Runs the test in scalar code, in lanes, and on the best OpenCL and CUDA devices."""
    return choose(request.param, monkeypatch)


@pytest.fixture(params=["scalar", "opencl", *CUDA])
def each_device(request, monkeypatch):
    return choose(request.param, monkeypatch)


@pytest.fixture
def opencl(monkeypatch):
    """For a test that needs an OpenCL device to exist. Its name must contain "opencl"."""
    return choose("opencl", monkeypatch)


@pytest.fixture
def cuda(monkeypatch):
    return choose("cuda", monkeypatch)


@pytest.fixture(params=["opencl", "cuda"])
def accelerator(request, monkeypatch):
    return choose(request.param, monkeypatch)


@pytest.fixture
def no_opencl_driver(monkeypatch):
    import pyopencl as cl

    def no_platforms():
        raise cl.LogicError("clGetPlatformIDs failed: PLATFORM_NOT_FOUND_KHR")

    monkeypatch.setattr(cl, "get_platforms", no_platforms)
    monkeypatch.setattr(backends, "_discover", functools.cache(backends._discover.__wrapped__))
    monkeypatch.setattr(backends, "_named", {})
