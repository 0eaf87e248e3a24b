"""Recognizes generated code that makes proctor cross-check a whole file.

Only a file without such code tests the exactness rule. This is a heuristic that steers the
generator; no expected outcome depends on it.
"""

import re

INEXACT_CODE = re.compile(
    r" is (?!None|True|False|EXPECTED|TYPE)|\b(id\(|type\(actual|assertIs\(|addClassCleanup|addfinalizer)"
    r"|\.(__\w+__|position|filename|code|name|exceptions)\b"
)


def prefer_exact(alternatives, is_enabled):
    """Returns `alternatives`, without the inexact ones if `is_enabled` and any others remain."""
    exact = [item for item in alternatives if not INEXACT_CODE.search(str(item))]
    return exact if is_enabled and exact else alternatives
