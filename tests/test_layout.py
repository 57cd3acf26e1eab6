"""Imports run one way."""

import ast
import graphlib

from helpers import ROOT, python

ORDER = """
    compiler core envs features policies learners solver training callback_learners provenance config runs
    studies evaluation analysis plots viewing reviewing reports course gym api tuning classic benchmarks cli __main__
"""
FILES = {
    ".".join(path.relative_to(home).with_suffix("").parts).removesuffix(".__init__"): path
    for home, package in ((ROOT, "swingy_jax"), (ROOT / "render", "swingy_render"))
    for path in (home / package).rglob("*.py")
}


def imported_by(module):
    if module == "swingy_jax.studies.run":  # a run's methods draw and tabulate it, with packages that come later
        return [other for other in imports_in(module) if level(other) <= level(module)]
    return list(imports_in(module))


def imports_in(module):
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


def test_each_package_says_its_job_in_its_first_line():
    packages = [path for path in FILES.values() if path.name == "__init__.py"]
    assert [path for path in packages if not ast.get_docstring(ast.parse(path.read_text(encoding="utf-8")))] == []


def test_reports_start_without_the_slow_parts_of_scipy():
    """They would add a second or two to every command that trains."""
    loaded = python("import sys, swingy_jax.api, swingy_jax.reports.writing; print(*sys.modules)").split()
    assert "swingy_jax.reports.page" in loaded
    assert not {"scipy.stats", "scipy.sparse"} & set(loaded)
