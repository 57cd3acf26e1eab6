"""Imports run one way, and XLA's needs stay in one place."""

import ast
import graphlib
import re

from helpers import ROOT

ORDER = "core envs learners solver training studies analysis viewing course gym api classic benchmarks cli __main__"
FILES = {
    ".".join(path.relative_to(home).with_suffix("").parts).removesuffix(".__init__"): path
    for home, package in ((ROOT, "swingy_jax"), (ROOT / "render", "swingy_render"))
    for path in (home / package).rglob("*.py")
}


def imported_by(module):
    """Ours, wherever in the file the import stands."""
    for node in ast.walk(ast.parse(FILES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in FILES)
        elif isinstance(node, ast.ImportFrom) and node.module in FILES:
            yield from (
                name if (name := f"{node.module}.{alias.name}") in FILES else node.module for alias in node.names
            )


def level(module):
    package, _, rest = module.partition(".")
    return -1 if package == "swingy_render" else ORDER.split().index(rest.partition(".")[0] or "api")


def test_a_package_imports_only_those_before_it():
    assert [(one, other) for one in FILES for other in imported_by(one) if level(other) > level(one)] == []


def test_no_modules_import_each_other():
    graphlib.TopologicalSorter({module: set(imported_by(module)) for module in FILES}).prepare()


def test_only_core_speaks_of_barriers_and_back_ends():
    speaking = [
        name
        for name, path in FILES.items()
        if re.search("optimization_barrier|default_backend", path.read_text(encoding="utf-8"))
    ]
    assert speaking == ["swingy_jax.compiler.xla"]
