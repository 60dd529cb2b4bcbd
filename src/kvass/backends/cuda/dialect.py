"""CUDA C++, as NVRTC takes it: with no headers."""

from kvass.backends.cfamily import Dialect
from kvass.ir import BOOL, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64

_NAMES = {"add": "Add", "exchange": "Exch", "and": "And", "or": "Or", "xor": "Xor"}
_ORDERED = {"min": "Min", "max": "Max"}
_ATOMICS = {
    (f"atomic_{name}", type): f"({{type}})atomic{spelling}(({held} *){{0}}, ({held}){{1}})"
    for types, held, names in [
        ((I32, U32), "{type}", _NAMES | _ORDERED),
        ((I64, U64), "u64", _NAMES),
        ((I64, U64), "{type}", _ORDERED),
        ((F32, F64), "{type}", {"add": "Add"}),
    ]
    for type in types
    for name, spelling in names.items()
} | {("atomic_compare_exchange", type): "atomicCAS(({type} *){0}, {1}, {2})" for type in (U32, U64)}

CUDA = Dialect(
    preamble="""\
typedef long long i64;
typedef unsigned long long u64;
template <class To, class From> static __device__ To bitcast(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}
template <class Word> static __device__ Word hidden(Word word) {
  i64 wide = word;
  asm volatile("" : "+l"(wide));
  return wide;
}
static __device__ u64 mul_hi(u64 x, u64 y) { return __umul64hi(x, y); }
static __device__ i64 mul_hi(i64 x, i64 y) { return __mul64hi(x, y); }
static __device__ unsigned mul_hi(unsigned x, unsigned y) { return __umulhi(x, y); }
static __device__ int mul_hi(int x, int y) { return __mulhi(x, y); }""",
    function="static __device__",
    spaces={"global": "", "local": "", "private": ""},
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
        "thread_index": "threadIdx.{letter}",
        "group_index": "blockIdx.{letter}",
        "barrier": "__syncthreads()",
        "device_fence": "__threadfence()",
        "vote": "{result} = __syncthreads_or({0})",
        "prepare_votes": "",
        # NVRTC 13.0 to 13.5 run `for (i = m; m <= i && i < n; i++)` once, for GPUs before
        # Blackwell. They do not if they cannot tell where the counter starts.
        "hide": "{0} = hidden({0});",
        "promise_alignment": "{0} = (char *)__builtin_assume_aligned({0}, {1})",
    },
    atomics=_ATOMICS,
    kernel="""\
extern "C" __global__ void entry(char *heap, i64 start, i64 launch, i64 first, i64 stop, i64 step) {
  Worker worker = {heap - start};
  i64 id = (i64)blockIdx.x * blockDim.x + threadIdx.x;
  if (id < step && first + id < stop) run(&worker, launch, id, first + id, stop, step);
}
""",
    grid='extern "C" __global__ void __launch_bounds__({0} * {1} * {2}) entry',
    storage={
        "local": "__shared__ __align__(16) char {name}[{size}];",
        "private": "__align__(16) char {name}[{size}];",
    },
)
