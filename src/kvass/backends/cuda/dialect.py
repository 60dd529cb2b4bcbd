"""CUDA C++, as NVRTC takes it: with no headers."""

from kvass.backends.cfamily import Dialect
from kvass.ir import BOOL, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64

CUDA = Dialect(
    preamble="""\
typedef long long i64;
typedef unsigned long long u64;
template <class To, class From> static __device__ To bitcast(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}
static __device__ u64 mul_hi(u64 x, u64 y) { return __umul64hi(x, y); }
static __device__ i64 mul_hi(i64 x, i64 y) { return __mul64hi(x, y); }
static __device__ unsigned mul_hi(unsigned x, unsigned y) { return __umulhi(x, y); }
static __device__ int mul_hi(int x, int y) { return __mulhi(x, y); }""",
    function="static __device__",
    global_memory="",
    types={
        BOOL: "bool",
        I8: "signed char",
        I16: "short",
        I32: "int",
        I64: "i64",
        U8: "unsigned char",
        U16: "unsigned short",
        U32: "unsigned",
        U64: "u64",
        F32: "float",
        F64: "double",
    },
    long_suffix="ULL",
    operations={
        "bitcast": "bitcast<{type}>({0})",
        "mulhigh": "mul_hi({0}, {1})",
        "signed_mulhigh": "mul_hi({0}, {1})",
        "atomic_add32": "atomicAdd(({type} *){0}, {1})",
        "atomic_add64": "({type})atomicAdd((u64 *){0}, (u64){1})",
        "atomic_min32": "atomicMin(({type} *){0}, {1})",
    },
    kernel="""\
extern "C" __global__ void entry(char *heap, i64 start, i64 launch, i64 first, i64 stop, i64 step) {
  Worker worker = {heap - start};
  i64 id = (i64)blockIdx.x * blockDim.x + threadIdx.x;
  if (id < step && first + id < stop) run(&worker, launch, id, first + id, stop, step);
}
""",
)
