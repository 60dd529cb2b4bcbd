"""Preprocesses a kernel file, and puts the compiler's errors at the user's own lines."""

import os
from functools import partial
from pathlib import Path

from kvass.backends.opencl.sources import BuildFailure
from kvass.fl.errors import Mistake, Place, Report, suggestion
from kvass.fl.language.parser import PLATFORM
from kvass.fl.language.preprocessor import Preprocessor, SourceFile, Syntax, find_file, read_text
from kvass.fl.opencl import stock

_STOCK = Path("<stock>")
_PREAMBLE = "#pragma OPENCL FP_CONTRACT OFF\n"
"""One line, which is taken off by hand, since NVIDIA's messages ignore `#line`."""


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


def report_failure(failure: BuildFailure, lines: list[Place], top: Place, report: Report) -> None:
    located = [each for each in failure.errors() if 0 <= each.line - 2 < len(lines)]
    for each in located:
        report.error(lines[each.line - 2]._replace(column=each.column), each.message)
    if not located:
        report.error(top, f"OpenCL cannot compile this file: {failure}")


def text_of(lines: list[Place]) -> str:
    return _PREAMBLE + "".join(f"{line.text}\n" for line in lines)
