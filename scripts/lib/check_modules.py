"""Checks the module structure of a source directory. The build runs it and fails on any violation.

A module is a .c file and the header of the same name. Each exported function is declared in its
module's header (-Wmissing-prototypes), so an acyclic include graph means an acyclic call graph.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A layer may include its own headers and those of the layers before it in the same list.
COMMON_LAYERS = ["common/base", "common/model", "common/ipc"]
HOST_LAYERS = [
    *COMMON_LAYERS,
    "host/linux",
    "host/util",
    "host/policy",
    "host/supervisor",
    "host/submission",
    "host/assignment",
    "host/grading",
    "host/benchmark",
    "host/report",
]
GUEST_LAYERS = [
    *COMMON_LAYERS,
    "guest/isolation",
    "guest/python",
    "guest/policy",
    "guest/exit",
    "guest/rpc",
    "guest/input_files",
    "guest/session",
    "guest/sandbox",
    "guest/test_runner",
    "guest/zygote",
]
LAYER_LISTS = [
    GUEST_LAYERS,
    [*HOST_LAYERS, "server/core", "server/store", "server/frontends", "server", "cli"],
    [*HOST_LAYERS, "repl", "cli"],
]

INCLUDE_PATTERN = re.compile(r'^#\s*include "(.+)"', re.MULTILINE)
ENTRY_POINT_PATTERN = re.compile(r"^int (main|__libc_start_main)\(", re.MULTILINE)
GENERATED_HEADERS = {"config.h"}


def find_layer(path: str) -> str | None:
    """Returns the innermost layer that contains `path`, or None if no layer does."""
    matches = (layer for layers in LAYER_LISTS for layer in layers if path.startswith(f"{layer}/"))
    return max(matches, default=None)


def is_include_allowed(layer: str, included_layer: str | None) -> bool:
    return any(
        included_layer in layers[: layers.index(layer) + 1]
        for layers in LAYER_LISTS
        if layer in layers
    )


def find_cycles(dependencies: dict[str, set[str]]) -> Iterator[list[str]]:
    """Yields cycles of `dependencies`, removing one edge of each until none is left."""
    while True:
        try:
            graphlib.TopologicalSorter(dependencies).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            dependencies[cycle[0]].remove(cycle[1])
            yield cycle


def find_violations(source_directory: Path) -> Iterator[str]:
    dependencies: dict[str, set[str]] = {}
    for file in sorted(source_directory.rglob("*.[ch]")):
        path = file.relative_to(source_directory).as_posix()
        module, source, layer = path[:-2], file.read_text(encoding="utf-8"), find_layer(path)
        if layer is None:
            yield f"{path}: its directory is in no layer of {Path(__file__).name}"
            continue
        headers = set(INCLUDE_PATTERN.findall(source)) - GENERATED_HEADERS
        for header in sorted(headers):
            if ".." in header or not is_include_allowed(layer, find_layer(header)):
                yield f"{path}: layer {layer} may not include {header}"
        is_entry_point = ENTRY_POINT_PATTERN.search(source)
        if file.suffix == ".c" and f"{module}.h" not in headers and not is_entry_point:
            yield f"{path}: it does not include a header of its own, {module}.h"
        dependencies.setdefault(module, set()).update({name[:-2] for name in headers} - {module})
    for cycle in find_cycles(dependencies):
        yield f"include cycle: {' -> '.join(cycle)}"


if __name__ == "__main__":
    sys.exit("\n".join(find_violations(Path(sys.argv[1]))) or None)
