"""The direction of imports, as docs/architecture.md states it."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import impasto

SOURCE = Path(impasto.__file__).parent
LAYERS = [
    "errors options progress paths names devices threads heap overlap opencv simd",
    "media modelfile downloads",
    "masks networks",
    "painting datasets catalogue",
    "training evaluation export",
    "cli studio study web __main__ __init__",
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for top, *rest in (name.split(".") for name in names):
            if top == "impasto":
                yield rest[0] if rest and rest[0] in LEVELS else "__init__"


def dependencies():
    graph = {}
    for path in SOURCE.rglob("*.py"):
        package = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        graph.setdefault(package, set()).update(set(imported_packages(path)) - {package})
    return graph


def test_imports_point_downwards():
    graph = dependencies()
    assert graph.keys() == LEVELS.keys()
    upwards = [(a, b) for a, others in graph.items() for b in others if LEVELS[b] > LEVELS[a]]
    assert upwards == []


def test_packages_form_no_cycle():
    assert sorted(TopologicalSorter(dependencies()).static_order()) == sorted(LEVELS)
