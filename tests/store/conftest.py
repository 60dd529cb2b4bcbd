import importlib
import linecache
import sys

import pytest

from kvass.launch import compilation, family


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KVASS_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("KVASS_CACHE_SIZE")
    return tmp_path / "cache"


class Project:
    """Source files, and what a new process would make of them."""

    def __init__(self, folder):
        self.folder, self.compilations = folder, 0

    def write(self, **sources):
        for name, text in sources.items():
            (self.folder / f"{name}.py").write_text(text)

    def edit(self, name, old, new):
        text = (self.folder / f"{name}.py").read_text()
        assert old in text
        self.write(**{name: text.replace(old, new)})

    def forget(self):
        family._families.clear()
        self.compilations = 0
        for path in self.folder.glob("*.py"):
            sys.modules.pop(path.stem, None)
        linecache.clearcache()
        importlib.invalidate_caches()

    def start(self, name):
        self.forget()
        return importlib.import_module(name)


@pytest.fixture
def project(tmp_path, monkeypatch):
    made, compile_program = Project(tmp_path), compilation.compile_program

    def counted(*args, **kwargs):
        made.compilations += 1
        return compile_program(*args, **kwargs)

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(compilation, "compile_program", counted)
    yield made
    made.forget()
