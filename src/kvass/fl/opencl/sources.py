"""Preprocesses a kernel file and builds it, with errors at the user's own lines."""

import os
import re
import warnings
from functools import lru_cache, partial
from pathlib import Path

import pyopencl as cl

from kvass.backends.opencl.device import OpenCLDevice
from kvass.fl.errors import Mistake, Place, Report, suggestion
from kvass.fl.language.parser import PLATFORM
from kvass.fl.language.preprocessor import Preprocessor, SourceFile, Syntax, find_file, read_text
from kvass.fl.opencl import stock

_STOCK = Path("<stock>")
_PREAMBLE = "#pragma OPENCL FP_CONTRACT OFF\n"
"""One line, which is taken off by hand, since NVIDIA's messages ignore `#line`."""
_DIAGNOSTIC = re.compile(r":(\d+):(\d+):(?: fatal)?(?: error:)? (?!warning|note)(.*)")


def preprocess(path: Path, folder: Path, report: Report) -> list[Place]:
    syntax = Syntax("#", substitutes_first=True, include=partial(_include, folder))
    return Preprocessor(syntax, [PLATFORM], report).run(SourceFile(path, read_text(path)))


def _include(folder: Path, name: str, includer: Path) -> SourceFile:
    """Beside the includer, or else in the kernel folder, or else from the stock."""
    try:
        path = find_file(name, [includer.parent, folder])
    except Mistake as mistake:
        stock_name = os.path.normpath(name.replace("\\", "/")).replace("\\", "/").lstrip("./")
        if stock_name not in stock.FILES:
            raise Mistake(mistake.message + suggestion(stock_name, stock.FILES)) from None
        return SourceFile(_STOCK / stock_name, stock.FILES[stock_name])
    return SourceFile(path, read_text(path))


class BuildFailure(Exception):
    """Its argument is the compiler's log."""

    def report(self, lines: list[Place], top: Place, report: Report) -> None:
        log = str(self)
        errors = [_DIAGNOSTIC.search(line) for line in log.splitlines() if "error" in line]
        located = [each for each in errors if each and 0 <= int(each[1]) - 2 < len(lines)]
        for each in located:
            report.error(lines[int(each[1]) - 2]._replace(column=int(each[2])), each[3])
        if not located:
            report.error(top, f"OpenCL cannot compile this file: {log}")


@lru_cache(maxsize=256)
def build(text: str, device: OpenCLDevice) -> cl.Program:
    """Never from PyOpenCL's cache, since a reloaded binary has forgotten its parameters."""
    with device.driver() as queue, warnings.catch_warnings():
        warnings.simplefilter("ignore", cl.CompilerWarning)
        program = cl.Program(queue.context, _PREAMBLE + text)
        try:
            options = ["-cl-kernel-arg-info", *device.build_options]
            program.build(options, cache_dir=False)  # type: ignore[arg-type]
        except cl.RuntimeError as error:
            raise BuildFailure(str(error)) from None
    return program
