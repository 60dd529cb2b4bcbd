"""The run-time library, written in the Python that Kvass compiles.

Importing it registers each function as the replacement for a built-in one.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
