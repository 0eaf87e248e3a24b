"""Prints a C table of frozen modules for the given files. Must run under the embedded Python."""

import marshal
import sys
from pathlib import Path


def main(paths: list[Path]) -> None:
    rows = []
    print("#include <Python.h>")
    for index, path in enumerate(paths):
        is_package = path.stem == "__init__"
        name = path.parent.name if is_package else f"{path.parent.name}.{path.stem}"
        code = marshal.dumps(compile(path.read_bytes(), f"<frozen {name}>", "exec", optimize=2))
        print(f"static const unsigned char code_{index}[] = {{{','.join(map(str, code))}}};")
        rows.append(
            f'{{.name = "{name}", .code = code_{index}, .size = {len(code)}, '
            f".is_package = {int(is_package)}}},"
        )
    print("const struct _frozen pr_frozen_runtime[] = {", *rows, "{0}};", sep="\n")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
