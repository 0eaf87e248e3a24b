"""The checks of configure and of the build: host system, compiler and module structure."""

import re
import subprocess

import pytest
from support import PYTHON, SOURCE_ROOT


def run_command(proctor, *command):
    return subprocess.run(
        command, cwd=proctor.scratch_directory, capture_output=True, text=True, check=False
    )


def test_configure_rejects_non_linux_host(proctor):
    completed = run_command(proctor, SOURCE_ROOT / "configure", "--host=x86_64-apple-darwin")
    assert completed.returncode == 1 and "requires Linux" in completed.stderr
    assert "container" in completed.stderr


def test_configure_rejects_older_gcc(proctor):
    completed = run_command(
        proctor, SOURCE_ROOT / "configure", "CC=gcc -w -U__GNUC__ -D__GNUC__=15"
    )
    assert completed.returncode == 1 and "requires GCC 16 or later" in completed.stderr


def check_modules(proctor, source_directory):
    return run_command(
        proctor, PYTHON, SOURCE_ROOT / "scripts/lib/check_modules.py", source_directory
    )


def test_source_tree_has_valid_module_structure(proctor):
    completed = check_modules(proctor, SOURCE_ROOT / "src")
    assert (completed.returncode, completed.stderr) == (0, "")


@pytest.mark.parametrize(
    "includes, expected_message",
    [
        ({"guest/rpc/a.h": "host/util/b.h"}, "layer guest/rpc may not include host/util/b.h"),
        ({"host/util/a.h": "guest/rpc/b.h"}, "layer host/util may not include guest/rpc/b.h"),
        ({"host/util/a.h": "host/report/b.h"}, "layer host/util may not include host/report/b.h"),
        ({"host/util/a.h": "host/util/../report/b.h"}, "may not include"),
        ({"host/util/a.c": "common/base/b.h"}, "host/util/a.h"),
        ({"host/other/a.h": "common/base/b.h"}, "in no layer"),
        ({"host/util/a.h": "host/util/b.h", "host/util/b.h": "host/util/a.h"}, "include cycle"),
    ],
)
def test_module_check_reports_violation(proctor, includes, expected_message):
    for path, header in includes.items():
        proctor.write(f"src/{path}", f'#include "{header}"\n')
    completed = check_modules(proctor, "src")
    assert completed.returncode == 1 and expected_message in completed.stderr


def test_architecture_page_lists_every_layer():
    checker = (SOURCE_ROOT / "scripts/lib/check_modules.py").read_text()
    layers = set(re.findall(r'"((?:common|host|guest|server)/\w+)"', checker))
    page = (SOURCE_ROOT / "docs/architecture.md").read_text()
    assert len(layers) > 20 and [layer for layer in layers if f"`{layer}`" not in page] == []
