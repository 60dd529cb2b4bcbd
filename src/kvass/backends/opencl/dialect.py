"""OpenCL C 1.2."""

from kvass.backends.cfamily import Dialect
from kvass.ir import BOOL, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64

_BASIC = {"add": "add({0}, {1})", "exchange": "xchg({0}, {1})"}
_BASIC["compare_exchange"] = "cmpxchg({0}, {1}, {2})"
_EXTENDED = {name: f"{name}({{0}}, {{1}})" for name in ("min", "max", "and", "or", "xor")}
_ATOMICS = {
    (f"atomic_{name}", type): prefix + call
    for prefix, types, calls in [
        ("atomic_", (I32, U32), _BASIC | _EXTENDED),
        ("atom_", (I64, U64), _BASIC),
    ]
    for type in types
    for name, call in calls.items()
}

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
    spaces={"global": "__global ", "local": "__local ", "private": ""},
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
        "thread_index": "get_local_id({axis})",
        "group_index": "get_group_id({axis})",
        "barrier": "BARRIER",
        "device_fence": "DEVICE_FENCE",
        # A vote that passes ends the group, so the ballot only has to be cleared once.
        "vote": "if ({0}) ballot = 1; BARRIER; {result} = ballot; BARRIER",
        "prepare_votes": "__local int ballot; ballot = 0; BARRIER",
        "promise_alignment": "",
        "hide": "",
    },
    atomics=_ATOMICS,
    kernel="""\
__kernel void entry(__global char *heap, long start, long launch, long first, long stop,
                    long step) {
  Worker worker = {heap - start};
  long id = get_global_id(0);
  if (id < step && first + id < stop) run(&worker, launch, id, first + id, stop, step);
}
""",
    grid="""\
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#ifdef cl_nv_pragma_unroll  // NVIDIA's mem_fence orders accesses within one group only
#define DEVICE_FENCE asm volatile("membar.gl;" ::: "memory")
#else
#define DEVICE_FENCE mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif
__kernel __attribute__((reqd_work_group_size({0}, {1}, {2}))) void entry""",
    storage={
        "local": "__local char {name}[{size}] __attribute__((aligned(16)));",
        "private": "char {name}[{size}] __attribute__((aligned(16)));",
    },
)
