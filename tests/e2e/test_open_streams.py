"""Streams that a program leaves open are flushed at exit, as under python3."""

import pytest

FUNCTION = "def main(): pass\n"
PROGRAMS = {
    "text stream": FUNCTION + "out = open(1, 'w')\nout.write('text')",
    "binary stream": FUNCTION + "out = open(1, 'wb')\nout.write(b'bytes')\nexit()",
    "fdopen": FUNCTION + "import os\nout = os.fdopen(1, 'w')\nprint(1)\nprint(2, file=out)",
    "bound method": FUNCTION + "write = open(1, 'w').write\nwrite('text')",
    "class attribute": "class Output:\n    out = open(1, 'w')\n    def f(self): pass\nOutput.out.write('text')",
    "wrapped buffer": FUNCTION + "import io, sys\nout = io.TextIOWrapper(sys.stdout.buffer)\nout.write('text')",
    "library attribute": "import sys\nsys.out = open(1, 'w')\nsys.out.write('text')",
    "replaced stdout": "import sys\nprint('before')\nsys.stdout = None",
    "custom stdout": "import sys\nprint('before')\nclass Sink:\n    write = flush = lambda *args: 0\nsys.stdout = Sink()",
    "uncaught exception": FUNCTION + "out = open(1, 'w')\nout.write('text')\n1 / 0",
    "finalizer": FUNCTION + "class A:\n    def __del__(self): print('gone')\nout, a = open(1, 'w', closefd=False), A()\nout.write('text')",
}  # fmt: skip


@pytest.mark.parametrize("name", PROGRAMS)
def test_open_stream_output_matches_python(proctor, name):
    expected = proctor.run_unconfined(PROGRAMS[name]).stdout
    assert expected and proctor.run_open(PROGRAMS[name])["stdout"] == expected


def test_stream_of_imported_module_is_flushed(proctor):
    proctor.write("project/output.py", "out = open(1, 'w')\ndef write(text): out.write(text)")
    proctor.write("project/solution.py", "import output\noutput.write('text')")
    assignment = proctor.write_assignment([{"stdout": "text"}])
    assert proctor("grade", assignment, "project").returncode == 0


def test_hard_exit_flushes_nothing(proctor):
    source = "import os\nout = open(1, 'w')\nout.write('text')\nos._exit(0)"
    assert proctor.run(source)["stdout"] == ""
