"""pyproject.toml names what is imported, so that nothing arrives only as another's dependency."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from shared_data import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
# The code that may use an extra. Everything else gets only the plain install.
USERS = {
    "local": ["providers/embedded/"],
    "cif": ["inputs/crystals.py", "inputs/structures.py"],
    "chemistry": ["properties/", "studies/intervene/editing.py"],
    "analysis": ["studies/", "stats/", "report/", "api.py", "properties/", "inputs/workers.py"],
    "dev": ["runs/notebook.py"],  # IPython, which it imports only inside a running kernel
    "server": ["server/"],
    "cluster": ["engine/cluster/queue.py", "engine/cluster/shared_limit.py", "store/addresses.py"],
}
# The benchmark's peers each have an environment of their own.
PEERS = {"bespokelabs", "datasets", "lm_deluge"}


@pytest.fixture(scope="module")
def undeclared():
    installed = packages_distributions()

    def undeclared(path, extras):
        lines = PROJECT["dependencies"] + [line for extra in extras for line in EXTRAS[extra]]
        declared = {canonicalize_name(Requirement(line).name) for line in lines}
        return {
            module
            for module in imported(path) - sys.stdlib_module_names - {"whyscore"}
            if declared.isdisjoint(map(canonicalize_name, [module, *installed.get(module, [])]))
        }

    return undeclared


def imported(path):
    names = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names.append(node.module)
    return {name.partition(".")[0] for name in names}


def test_the_product_declares_its_imports_in_the_extra_that_needs_them(undeclared):
    missing = {}
    for folder in (ROOT / "app/whyscore", ROOT / "migrations"):
        for path in folder.rglob("*.py"):
            name = path.relative_to(folder).as_posix()
            extras = [extra for extra, users in USERS.items() if name.startswith(tuple(users))]
            if modules := undeclared(path, extras):
                missing[name] = modules
    assert not missing


def test_the_tests_and_scripts_declare_theirs(undeclared):
    paths = [p for name in ("tests", "scripts", "benchmarks") for p in (ROOT / name).rglob("*.py")]
    own = {path.stem for path in paths} | {path.parent.name for path in paths}
    assert not set().union(*(undeclared(path, EXTRAS) for path in paths)) - own - PEERS


def test_an_import_of_another_extra_is_found(undeclared, tmp_path):
    (path := tmp_path / "module.py").write_text("import os, click\ndef f(): from numpy import e")
    assert undeclared(path, ["server"]) == {"numpy"}
    assert not undeclared(path, ["analysis"])


def test_every_declared_package_is_pinned():
    pins = (ROOT / "constraints.txt").read_text().splitlines()
    pinned = {name: rest.split()[0] for name, _, rest in (pin.partition("==") for pin in pins)}
    for line in PROJECT["dependencies"] + [line for lines in EXTRAS.values() for line in lines]:
        if (wanted := Requirement(line)).name != "whyscore":
            assert pinned[canonicalize_name(wanted.name)] in wanted.specifier, line
