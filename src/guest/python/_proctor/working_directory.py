"""The working directory of a session."""

import os
from pathlib import Path

PATH = Path(os.environ["HOME"])


def list_files() -> dict[str, Path]:
    """Returns the regular files under `PATH`, keyed by relative path."""
    paths = [path for path in sorted(PATH.rglob("*")) if path.is_file() and not path.is_symlink()]
    return {str(path.relative_to(PATH)): path for path in paths}
