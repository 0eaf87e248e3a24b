"""The client of oracle_server, which gives the outcomes that proctor must reproduce."""

import compileall
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass
class NativeResult:
    outcomes: dict  # "pass", "fail" or "skip" by test ID, in order; omits tests that did not start
    messages: dict  # the first exception of each failed test
    observations: dict  # from the recorder


def write_files(directory, files):
    for relative_path, source in files.items():
        path = directory / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source, encoding="utf-8")


class Oracle:
    def __enter__(self):
        self.server = subprocess.Popen(
            [sys.executable, "-B", "-P", "-m", "differential.oracle_server"],
            env={
                "PYTHONPATH": str(Path(__file__).parents[1]),
                "PYTHONHASHSEED": "0",
                "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
                "LANG": "C.UTF-8",
                "TZ": "UTC0",
            },
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        return self

    def __exit__(self, *exception):
        self.server.communicate()

    def send_request(self, **request):
        print(json.dumps(request), file=self.server.stdin, flush=True)
        response = json.loads(self.server.stdout.readline())
        assert "error" not in response, response["error"]
        return NativeResult(**response)

    def run_program(self, program):
        """Returns a NativeResult for each submission of `program`."""
        with tempfile.TemporaryDirectory(prefix="proctor-oracle-") as root:
            assignment_directory = Path(root, "assignment")
            write_files(assignment_directory, program.files)
            # Otherwise every fork would compile the same files.
            compileall.compile_dir(assignment_directory, quiet=1)
            results = []
            for index, source in enumerate(program.submissions):
                submission_directory = Path(root, f"submission{index}")
                write_files(submission_directory, {"solution.py": source})
                results.append(
                    self.send_request(
                        framework="unittest" if program.style == "unittest" else "pytest",
                        assignment_directory=str(assignment_directory),
                        test_path=str(assignment_directory / program.test_path),
                        submission_directory=str(submission_directory),
                        temp_directory=root,
                    )
                )
            return results
