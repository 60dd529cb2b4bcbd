"""The library's tests compile a great deal, so the slowest need KVASS_TESTS_THOROUGH=1."""

import os

import pytest

IS_THOROUGH = bool(os.environ.get("KVASS_TESTS_THOROUGH"))

thorough = pytest.mark.skipif(not IS_THOROUGH, reason="slow; set KVASS_TESTS_THOROUGH=1")


def skip_unless_scalar_or_thorough(where):
    if where != "scalar" and not IS_THOROUGH:
        pytest.skip(thorough.kwargs["reason"])


def everywhere_if_thorough(test):
    """Otherwise it runs in scalar code only."""
    return pytest.mark.usefixtures("everywhere")(test) if IS_THOROUGH else test
