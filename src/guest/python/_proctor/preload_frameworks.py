"""Imports, in a zygote, the test runner and the adapter of each preloaded test framework."""

import sys

from _proctor import runner as runner

for framework in ("unittest", "pytest", "doctest"):
    if framework in sys.modules:
        __import__(f"_proctor.{framework}s")

if "doctest" in sys.modules:
    __import__("_proctor.submission_doctests")

if "pytest" in sys.modules:
    for plugin in sys.modules["_pytest.config"].default_plugins:
        __import__(f"_pytest.{plugin}")
