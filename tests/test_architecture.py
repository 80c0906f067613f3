import ast

from tests.support import ROOT

# A part may import itself and what stands on the lines above it.
LAYERS = [
    "__version__ arrays errors limits starter",
    "parallel config",
    "io",
    "core",
    "data",
    "speech music",
    "experiments",
    "loading info pages",
    "cli __init__",
    "__main__",
]


def test_imports_point_one_way():
    level = {name: number for number, line in enumerate(LAYERS) for name in line.split()}
    for path in (ROOT / "pmer").rglob("*.py"):
        own = path.relative_to(ROOT / "pmer").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "pmer":
                if node.module.endswith(".settings"):  # plain data, which imports nothing else
                    continue
                for part in node.module.split(".")[1:2] or [alias.name for alias in node.names]:
                    assert part == own or level[part] < level[own], (path, part)
