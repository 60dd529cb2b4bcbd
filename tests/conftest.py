import os

import pytest
from hypothesis import HealthCheck, settings

import kvass
from kvass import ir, passes

settings.register_profile(
    "default",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("default")

PASSES = """prune inline promote simplify expand_hypot lower_integers lay_out blunt_failures widen
limit_depth remove_recursion drive lower_services lower_failures""".split()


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
    elif name == "opencl":
        if not any(device.name.startswith("opencl") for device in kvass.devices()):
            give_up = pytest.fail if os.environ.get("KVASS_TESTS_NEED_OPENCL") else pytest.skip
            give_up("no OpenCL device; on Debian and Ubuntu, apt install pocl-opencl-icd")
        monkeypatch.setenv("KVASS_DEVICE", "opencl")
    return name


@pytest.fixture(params=["scalar", "lanes", "opencl"])
def everywhere(request, monkeypatch):
    """Runs the test in scalar code, in lanes, and on the best OpenCL device."""
    return choose(request.param, monkeypatch)


@pytest.fixture(params=["scalar", "opencl"])
def each_device(request, monkeypatch):
    return choose(request.param, monkeypatch)


@pytest.fixture
def opencl(monkeypatch):
    """For a test that needs an OpenCL device to exist. Its name must contain "opencl"."""
    return choose("opencl", monkeypatch)
