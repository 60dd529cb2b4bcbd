"""Kernels whose items are long, few, and have their own loops over lanes: bands of a picture."""

from concurrent.futures import wait

from kvass.backends.base import Kernel, LaunchRecord, Memory
from kvass.backends.cpu import threads
from kvass.backends.cpu.tuning import Variant
from kvass.ir import Function, Launch


class BandKernel(Kernel):
    def __init__(self, item: Function, *, is_draft: bool) -> None:
        self.variant = Variant(item, 1, is_draft=is_draft)
        self.sites = self.variant.sites

    def run(self, memory: Memory, launch: LaunchRecord, count: int) -> None:
        if count == 1:
            self.run_alone(memory, launch, 0, 1)
            return
        bands = iter(range(count))  # `next` is atomic, so the workers can share it

        def work(worker: int) -> None:
            for band in bands:
                if band < launch[Launch.lowest_failure]:
                    self.variant.run(launch.place, worker, band, band + 1, 1)

        others = range(1, min(memory.workers, count))
        helpers = [threads.submit(lambda worker=worker: work(worker)) for worker in others]  # type: ignore[misc]
        try:
            work(0)
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        except BaseException:
            launch[Launch.lowest_failure] = -1  # cancels every band
            wait([helper for helper in helpers if not helper.cancel()])
            raise

    def run_alone(self, memory: Memory, launch: LaunchRecord, first: int, stop: int) -> None:
        self.variant.run(launch.place, 0, first, stop, 1)

    def strategy(self) -> str:
        return f"Bands run on {threads.COUNT} cores."

    def source(self) -> str:
        return self.variant.code.text
