"""Artifacts, the files that a run writes, through every interface."""

import base64
import os

import pytest
from support import EVENS, EVENS_CASES, parse_json_lines, run_script

ARTIFACT_SOURCE = """
import os
os.makedirs("out/deep")
open("out/deep/é #1.csv", "w").write("1,2")
open("page.HTML", "w").write("<script>1</script>")
open("a.png", "wb").write(b"\\x89PNG")
open("empty", "w")
open(".hidden", "w")
"""
EXPECTED_ARTIFACTS = {
    "a.png": b"\x89PNG",
    "empty": b"",
    "out/deep/é #1.csv": b"1,2",
    "page.HTML": b"<script>1</script>",
}


def read_directory_tree(directory):
    return {
        str(item.relative_to(directory)): item.read_bytes()
        for item in directory.rglob("*")
        if not item.is_dir()
    }


def test_artifacts_are_listed_and_copied(confined_proctor):
    result = confined_proctor.run(
        ARTIFACT_SOURCE + "os.chmod('a.png', 0); os.chmod('out', 0); 1 / 0",
        "--policy",
        "open",
        "--artifacts",
        "got",
    )
    assert [(item["path"], item["size"]) for item in result["artifacts"]] == [
        (k, len(v)) for k, v in EXPECTED_ARTIFACTS.items()
    ]
    assert [item["type"] for item in result["artifacts"]] == [
        "image/png",
        "application/octet-stream",
        "text/csv",
        "text/html",
    ]
    assert read_directory_tree(
        confined_proctor.scratch_directory / "got"
    ) == EXPECTED_ARTIFACTS and not os.listdir(confined_proctor.temp_directory)
    assert "artifacts" not in confined_proctor.run("print(1)")


def test_artifacts_are_regular_files_within_disk_quota(confined_proctor):
    secret = confined_proctor.write_owned("outside/secret", "s")
    source = f"""
        import os
        os.remove("main.py")
        os.symlink({str(secret)!r}, "link"); os.symlink({str(secret.parent)!r}, "directory"); os.mkfifo("pipe")
        for n in range(20):
            open(f"sparse{{n}}", "wb").truncate(400_000)
        open(b"odd\\xff\\x1b", "w").write("o")
    """
    result = confined_proctor.run_open(source, "--disk", "1M", "--artifacts", "got")
    got = read_directory_tree(confined_proctor.scratch_directory / "got")
    assert result["passed"] and sorted(map(len, got.values())) == [1, 400_000, 400_000]
    assert got["odd\ufffd\x1b"] == b"o" and secret.read_text() == "s"


def test_artifacts_directory_maps_to_working_directory(namespaced_proctor):
    source = "import os; os.makedirs('/artifacts', exist_ok=True); open('/artifacts/a.txt', 'w').write('a')"
    assert namespaced_proctor.run(source)["artifacts"] == [
        {"path": "a.txt", "size": 1, "type": "text/plain"}
    ]
    assert (
        namespaced_proctor.run("open('/artifacts/../etc/x', 'w')")["verdict"] == "policy_violation"
    )


def test_exec_grade_batch_and_repl_save_artifacts(proctor):
    proctor("exec", "--artifacts", "e", "--", "sh", "-c", "echo hi > sh")
    assert read_directory_tree(proctor.scratch_directory / "e") == {"sh": b"hi\n"}
    source = EVENS + "open('note', 'w').write('n')"
    proctor.grade(source, EVENS_CASES, "--artifacts", "g")
    assert read_directory_tree(proctor.scratch_directory / "g") == {"note": b"n"}
    proctor.grade_batch([EVENS, source], EVENS_CASES, "--artifacts", "b")
    assert read_directory_tree(proctor.scratch_directory / "b") == {"s1/note": b"n"}
    hidden = [{**case, "hidden": True} for case in EVENS_CASES]
    grade = proctor.grade(source, hidden, "--artifacts", "s", "--view", "student")
    assert read_directory_tree(proctor.scratch_directory / "s") == {} and "'note'" not in str(grade)
    writes = [f"with open('{name}', 'a') as f: f.write('x')" for name in "aba"]
    results = proctor.run_repl_entries([*writes, "1"], "--artifacts", "r")
    assert [[item["path"] for item in item.get("artifacts", [])] for item in results] == [
        ["a"],
        ["b"],
        ["a"],
        [],
    ]
    assert read_directory_tree(proctor.scratch_directory / "r") == {"a": b"xx", "b": b"x"}
    assert proctor("run", "answer.py", "--artifacts", "answer.py/x").returncode == 2


def assert_artifacts_served(server, prefix):
    for name, content in EXPECTED_ARTIFACTS.items():
        response = server.get(f"{prefix}/artifacts/{name.replace('#', '%23')}")
        assert (response.status_code, response.content) == (200, content)
        assert response.headers["Content-Type"] == (
            "image/png" if name == "a.png" else "application/octet-stream"
        )
        assert response.headers["Content-Disposition"].startswith("attachment")
        assert "sandbox" in response.headers["Content-Security-Policy"]
    for name in "main.py", ".hidden", "out", "out%2F..%2Fa.png", "%ff":
        assert server.get(f"{prefix}/artifacts/{name}").status_code == 404
    assert server("DELETE", prefix).status_code == 200
    assert server.get(f"{prefix}/artifacts/a.png").status_code == 404


def test_http_serves_job_and_session_artifacts(server):
    result = server.run(
        ARTIFACT_SOURCE + "os.remove('b'); open('b', 'w').write('new')",
        files={"a": "old", "b": "old"},
    )
    assert {item["path"] for item in result["artifacts"]} == {*EXPECTED_ARTIFACTS, "b"}
    assert_artifacts_served(server, f"/v1/jobs/{result['id']}")
    session = f"/v1/sessions/{server.post('/v1/sessions', {}).json()['id']}"
    server.post(f"{session}/run", {"source": ARTIFACT_SOURCE})
    assert [
        item["path"] for item in server.get(f"{session}/artifacts").json()["artifacts"]
    ] == list(EXPECTED_ARTIFACTS)
    assert_artifacts_served(server, session)


@pytest.mark.parametrize("kind", ["sqlite", "redis"])
def test_queued_job_artifacts_outlive_worker(services, kind):
    store = services.start_redis().url if kind == "redis" else "jobs.db"
    server, worker = (
        services.start_server("--store", store, "--no-worker"),
        services.start_worker(store),
    )
    id = server.enqueue({"source": ARTIFACT_SOURCE})
    file = server.wait_for_result(id)["artifacts"][0]
    worker.kill()
    assert server.get(f"/v1/jobs/{file['id']}").status_code == 404
    assert_artifacts_served(server, f"/v1/jobs/{id}")


def test_client_reads_artifacts(run_client_script):
    run_client_script(f"""
        assert {{it.path: it.read() for it in proctor.run({ARTIFACT_SOURCE!r}).artifacts}} == {EXPECTED_ARTIFACTS!r}
        with proctor.Session(files={{"given": b"g"}}) as s:
            first = s.run({ARTIFACT_SOURCE!r}).artifacts[0]
            assert (first.path, first.size, first.type, first.read()) == ("a.png", 4, "image/png", b"\\x89PNG")
            assert s.run("open('given').read()").artifacts == () and len(s.artifacts()) == 4
            s.reset()
            assert s.run("open('given').read()").value == "g"
            with pytest.raises(proctor.ProctorError, match="no such artifact"):
                first.read()
    """)


def test_client_reads_current_dataset_contents(proctor):
    run_script(proctor, """
        import pathlib
        for text in "old", "new":
            pathlib.Path("next").write_text(text)
            os.replace("next", "d.txt")
            assert proctor.run("print(open('d.txt').read())", data=["d.txt"]).stdout == text + "\\n"
        with proctor.Session(data={"as": "d.txt"}) as s:
            assert s.run("open('as').read()").value == "new"
    """)  # fmt: skip


def test_mcp_lists_and_returns_artifacts(proctor):
    calls = [
        ("run_python", {"code": ARTIFACT_SOURCE + "open('b.bin', 'wb').write(b'\\xff')"}),
        ("get_artifact", {}),
    ]
    calls += [("get_artifact", {"path": path}) for path in ("a.png", "page.HTML", "b.bin", "../x")]
    completed = proctor.call_mcp_tools(calls)
    executed, listed, image, text, blob, missing = (
        reply["result"] for reply in parse_json_lines(completed)
    )
    assert (
        "a.png (4 bytes)" in executed["content"][0]["text"]
        and "b.bin" in listed["content"][0]["text"]
    )
    assert image["content"][0] == {
        "type": "image",
        "mimeType": "image/png",
        "data": base64.b64encode(b"\x89PNG").decode(),
    }
    assert (
        "<script>" in text["content"][0]["text"]
        and blob["content"][0]["resource"]["blob"] == "/w=="
    )
    assert missing["isError"] and not image["isError"]
