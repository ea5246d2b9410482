"""The source stays easy to find one's way in."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

SOURCE = Path(__file__).parent.parent / "agentdesk"
MOST_MODULES = 14
MODULES = [path for path in SOURCE.rglob("*.py") if not path.is_relative_to(SOURCE / "stats/cases")]


def public_types(path):
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.ClassDef):
            name = node.name
        else:
            name = getattr(node.targets[0], "id", "") if isinstance(node, ast.Assign) else ""
        if name[:1].isupper() and not name.isupper():
            yield name


def test_no_public_type_name_has_two_meanings():
    homes = defaultdict(list)
    for path in MODULES:
        for name in public_types(path):
            homes[name].append(str(path.relative_to(SOURCE)))
    assert "Card" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_a_folder_holds_about_a_dozen_modules():
    sizes = defaultdict(int)
    for path in MODULES:
        sizes[str(path.parent.relative_to(SOURCE))] += path.name != "__init__.py"
    assert {folder: size for folder, size in sizes.items() if size > MOST_MODULES} == {}


def test_no_imports_go_round_in_a_circle():
    graph = grimp.build_graph("agentdesk", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)
