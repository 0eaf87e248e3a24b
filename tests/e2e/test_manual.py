"""The man page, bash completion and the manual's links are consistent with the program."""

import json
import re
import subprocess

import pytest
from support import SOURCE_ROOT


def test_man_page_lists_commands_options_and_verdicts(proctor):
    page = (SOURCE_ROOT / "docs/man/proctor.1").read_text()
    document = json.loads((SOURCE_ROOT / "src/server/frontends/rest/openapi.json").read_text())
    commands = re.findall(r"^  proctor (\w+)", proctor("--help").stdout, re.M)
    options = re.findall(r"^  --([\w-]+)", proctor("run", "--help").stdout, re.M)
    expected = [f".It Cm {item}" for item in commands] + [f"Fl -{item}" for item in options]
    expected += document["components"]["schemas"]["Verdict"]["enum"]
    assert len(expected) > 40 and [item for item in expected if item not in page] == []


def test_client_version_matches_program_version(proctor):
    version = proctor("--version").stdout.split()[1]
    assert f'version = "{version}"' in (SOURCE_ROOT / "src/client/pyproject.toml").read_text()


@pytest.mark.parametrize(
    "line, expected_words",
    [("s", "screen sessions serve"), ("batch --la", "--late-penalty"), ("run --policy st", "standard strict"),
     ("run --policy = sc", "science"), ("policy show w", "workbench"), ("repl --session n", r"new\ one"), ("run a", "")],
)  # fmt: skip
def test_bash_completion_suggests_expected_words(proctor, line, expected_words):
    env = {"HOME": str(proctor.scratch_directory), "PATH": f"{proctor.bin_directory}:/usr/bin:/bin"}
    if "--session" in line:
        proctor("repl", "--session", "new one", input="1", env=env)
    script = f"""source {SOURCE_ROOT}/scripts/completion.bash; COMP_WORDS=(proctor {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _proctor proctor "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}" """
    assert (
        subprocess.check_output(["bash", "-c", script], env=env, text=True).strip()
        == expected_words
    )


def test_manual_links_resolve():
    def list_anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", item).lower().replace(" ", "-") for item in headings}

    links = [
        (page.parent / name if name else page, anchor)
        for page in [SOURCE_ROOT / "README.md", *SOURCE_ROOT.glob("docs/*.md")]
        for name, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", page.read_text())
    ]
    assert len(links) > 50
    assert [
        (target, anchor)
        for target, anchor in links
        if not target.exists() or (anchor and anchor not in list_anchors(target))
    ] == []
