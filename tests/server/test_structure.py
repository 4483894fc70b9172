"""import-linter leaves out imports made only for annotations; here they count."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import iocpsim.server


def test_no_module_of_the_server_imports_itself_by_way_of_others():
    folder, imports = Path(iocpsim.server.__file__).parent, {}
    for path in folder.rglob("*.py"):
        *package, name = path.relative_to(folder.parents[1]).with_suffix("").parts
        found = imports[".".join([*package, name]).removesuffix(".__init__")] = set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                found.add(resolve_name("." * node.level + (node.module or ""), ".".join(package)))
    order = list(TopologicalSorter(imports).static_order())  # raises on a circle
    assert order.index("iocpsim.server.stage") < order.index("iocpsim.server.server")
