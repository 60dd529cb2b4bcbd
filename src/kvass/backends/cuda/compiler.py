"""NVRTC, which needs no GPU."""

from cuda.bindings import nvrtc
from cuda.core import Program, ProgramOptions

from kvass.errors import DeviceError


def version() -> str:
    return "NVRTC {}.{}".format(*nvrtc.nvrtcVersion()[1:])


def compile_for(source: str, capability: int) -> bytes:
    """Machine code or, for a GPU that is newer than the compiler, PTX for its driver to finish."""
    known = [each for each in nvrtc.nvrtcGetSupportedArchs()[1] if each <= capability]
    if not known:
        raise DeviceError(
            f"{version()} cannot compile for compute capability {capability / 10}. "
            "Reach this GPU through device='opencl'."
        )
    family, form = ("sm", "cubin") if capability in known else ("compute", "ptx")
    options = ProgramOptions(arch=f"{family}_{max(known)}", std="c++17", fma=False)
    try:
        return bytes(Program(source, "c++", options).compile(form).code)
    except Exception as error:  # cuda.core's classes of error are private
        raise DeviceError(f"{version()} failed: {error}") from error
