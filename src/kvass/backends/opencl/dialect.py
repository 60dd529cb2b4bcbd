"""OpenCL C 1.2."""

from kvass.backends.cfamily import Dialect
from kvass.ir import BOOL, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64

OPENCL = Dialect(
    preamble="""\
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif""",
    function="static",
    global_memory="__global",
    types={
        BOOL: "bool",
        I8: "char",
        I16: "short",
        I32: "int",
        I64: "long",
        U8: "uchar",
        U16: "ushort",
        U32: "uint",
        U64: "ulong",
        F32: "float",
        F64: "double",
    },
    long_suffix="UL",
    operations={
        "bitcast": "as_{type}({0})",
        "mulhigh": "mul_hi({0}, {1})",
        "signed_mulhigh": "mul_hi({0}, {1})",
        "atomic_add32": "atomic_add({0}, {1})",
        "atomic_add64": "atom_add({0}, {1})",
        "atomic_min32": "atomic_min({0}, {1})",
    },
    kernel="""\
__kernel void entry(__global char *heap, long start, long launch, long first, long stop,
                    long step) {
  Worker worker = {heap - start};
  long id = get_global_id(0);
  if (id < step && first + id < stop) run(&worker, launch, id, first + id, stop, step);
}
""",
)
