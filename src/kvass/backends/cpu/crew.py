"""Shares the items of a short launch among the cores, without going through Python.

Waking a Python thread takes longer than a pass over a small picture. So a helper that has been
woken stays in native code, and watches a board for more work for a fraction of a millisecond.
Each thread starts at its own share of the items, so that it finds in its cache what it wrote in the
pass before, and takes those of others only after that.
"""

import ctypes
import os
import threading
from functools import cache, partial

from kvass.backends.cpu import threads
from kvass.backends.cpu.jit import load_module
from kvass.backends.cpu.mathlib import host_features

_PATIENCE = 10_000
"""How often an idle helper looks at the board before it goes back to sleep."""
MOST_ITEMS = 16 * threads.COUNT
"""Of one job."""

# A job's fields are read only by a thread that has claimed the right to an item, and the job lasts
# until that item is done. So nobody sees the fields of one job together with an item of another.
_MODULE = """
@unclaimed = internal global i64 0, align 128
@unfinished = internal global i64 0, align 128
@job = internal global {{ptr, i64, i64, i64}} zeroinitializer, align 128
@taken = internal global [{most} x i8] zeroinitializer, align 128

define internal i1 @take_one(i64 %worker) {{
entry:
  br label %look
look:
  %left = load atomic i64, ptr @unclaimed monotonic, align 8
  %any = icmp sgt i64 %left, 0
  br i1 %any, label %claim, label %none
claim:
  %fewer = sub i64 %left, 1
  %outcome = cmpxchg ptr @unclaimed, i64 %left, i64 %fewer acquire monotonic
  %won = extractvalue {{i64, i1}} %outcome, 1
  br i1 %won, label %choose, label %look
choose:
  %job = load {{ptr, i64, i64, i64}}, ptr @job
  %code = extractvalue {{ptr, i64, i64, i64}} %job, 0
  %launch = extractvalue {{ptr, i64, i64, i64}} %job, 1
  %first = extractvalue {{ptr, i64, i64, i64}} %job, 2
  %count = extractvalue {{ptr, i64, i64, i64}} %job, 3
  %scaled = mul i64 %worker, %count
  %home = udiv i64 %scaled, {workers}
  br label %try
try:
  %index = phi i64 [%home, %choose], [%following, %try]
  %flag = getelementptr i8, ptr @taken, i64 %index
  %was = atomicrmw xchg ptr %flag, i8 1 monotonic
  %further = add i64 %index, 1
  %following = urem i64 %further, %count
  %free = icmp eq i8 %was, 0
  br i1 %free, label %run, label %try
run:
  %item = add i64 %first, %index
  %next = add i64 %item, 1
  call void %code(i64 %launch, i64 %worker, i64 %item, i64 %next, i64 1)
  atomicrmw sub ptr @unfinished, i64 1 release
  ret i1 true
none:
  {pause}
  ret i1 false
}}

define void @lead(ptr %code, i64 %launch, i64 %first, i64 %count) {{
entry:
  %one = insertvalue {{ptr, i64, i64, i64}} poison, ptr %code, 0
  %two = insertvalue {{ptr, i64, i64, i64}} %one, i64 %launch, 1
  %three = insertvalue {{ptr, i64, i64, i64}} %two, i64 %first, 2
  %job = insertvalue {{ptr, i64, i64, i64}} %three, i64 %count, 3
  store {{ptr, i64, i64, i64}} %job, ptr @job
  call void @llvm.memset.inline.p0.i64(ptr @taken, i8 0, i64 {most}, i1 false)
  store atomic i64 %count, ptr @unfinished monotonic, align 8
  store atomic i64 %count, ptr @unclaimed release, align 8
  br label %work
work:
  call i1 @take_one(i64 0)
  %left = load atomic i64, ptr @unfinished acquire, align 8
  %done = icmp eq i64 %left, 0
  br i1 %done, label %end, label %work
end:
  ret void
}}

define void @assist(i64 %worker) {{
entry:
  br label %work
work:
  %idle = phi i64 [0, %entry], [%looks, %work]
  %took = call i1 @take_one(i64 %worker)
  %more = add i64 %idle, 1
  %looks = select i1 %took, i64 0, i64 %more
  %tired = icmp eq i64 %looks, {patience}
  br i1 %tired, label %end, label %work
end:
  ret void
}}
"""


class Crew:
    def __init__(self) -> None:
        pause = "call void @llvm.x86.sse2.pause()" if host_features().get("sse2") else ""
        text = _MODULE.format(
            pause=pause, patience=_PATIENCE, most=MOST_ITEMS, workers=threads.COUNT
        )
        self._engine = load_module(text, level=0)
        address, word = self._engine.get_function_address, ctypes.c_int64
        self._lead = ctypes.CFUNCTYPE(None, word, word, word, word)(address("lead"))
        self._assist = ctypes.CFUNCTYPE(None, word)(address("assist"))
        self._awake: set[int] = set()
        self._board = threading.Lock()

    def run(self, code: int, launch: int, first: int, stop: int) -> bool:
        """Runs the items through the driver at `code`, unless another thread has the crew."""
        if not self._board.acquire(blocking=False):
            return False
        try:
            for worker in range(1, min(threads.COUNT, stop - first)):
                if worker not in self._awake:
                    self._awake.add(worker)
                    threads.submit(partial(self._help, worker))
            self._lead(code, launch, first, stop - first)
        finally:
            self._board.release()
        return True

    def _help(self, worker: int) -> None:
        self._assist(worker)
        self._awake.remove(worker)


crew = cache(Crew)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=crew.cache_clear)
