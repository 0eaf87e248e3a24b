"""Queued jobs, in the SQLite and Redis stores."""

import contextlib
import json
import shutil
import sqlite3
import stat
from collections import Counter
from pathlib import Path

import pytest
from services import LONG_WALL_TIME, SLEEP_SOURCE
from support import EVENS, EVENS_CASES, IS_ROOT, list_descendants, wait_until


@pytest.fixture(params=["sqlite", "redis"])
def store(request, services):
    return services.start_redis().url if request.param == "redis" else "jobs.sqlite"


def test_job_moves_through_queued_running_and_done(services, store):
    server = services.start_server("--store", store, "--no-worker")
    response = server.post("/v1/run?wait=false", {"source": "import time; time.sleep(2); print(1)"})
    id = response.json()["id"]
    assert (response.headers["Location"], server.get_job_state(id)) == (f"/v1/jobs/{id}", "queued")
    worker = services.start_worker(store)
    wait_until(lambda: server.get_job_state(id) == "running")
    assert server.wait_for_result(id)["stdout"] == "1\n" and f"job={id}" in worker.log
    assert server("DELETE", f"/v1/jobs/{id}").json()["state"] == "deleted"
    assert server.get(f"/v1/jobs/{id}").status_code == 404
    assert server("DELETE", f"/v1/jobs/{id}").status_code == 404


@pytest.mark.parametrize("separate_worker", [False, True])
def test_delete_cancels_queued_and_running_jobs(services, store, separate_worker):
    server = services.start_server(
        "--store", store, "--jobs", 1, *LONG_WALL_TIME, *["--no-worker"] * separate_worker
    )
    executor = services.start_worker(store, "--jobs", 1) if separate_worker else server
    running, queued, last = (
        server.enqueue({"source": item}) for item in (SLEEP_SOURCE, SLEEP_SOURCE, "")
    )
    wait_until(lambda: server.get_job_state(running) == "running")
    for id in queued, running:
        assert server("DELETE", f"/v1/jobs/{id}").json()["state"] == "cancelled"
    assert server.wait_for_result(last)["passed"] and server.get_job_state(running) is None
    assert "verdict=cancelled" in executor.log and queued not in executor.log


def test_idempotency_key_deduplicates_requests(services, store):
    server = services.start_server("--store", store)
    body, key = {"source": "import os; print(os.urandom(8))", "stdin": ""}, {"Idempotency-Key": "k"}
    first = server.post("/v1/run", body, headers=key).json()
    server.close()
    server = services.start_server("--store", store)
    assert server.post("/v1/run", dict(reversed(body.items())), headers=key).json() == first
    assert server.wait_for_result(server.enqueue(body, headers=key)) == first
    assert server.post("/v1/run", {"source": ""}, headers=key).status_code == 409
    assert server.post("/v1/run", body, headers={"Idempotency-Key": "l"}).json() != first
    assert server.log.count("job=") == 1


def test_full_queue_returns_503(services, store):
    server = services.start_server("--store", store, "--no-worker", "--queue-limit", 3)
    ids = [server.enqueue({"source": ""}, headers={"Idempotency-Key": key}) for key in "ab"]
    two = {"submissions": [{"source_code": "1", "language_id": 71}] * 2}
    assert server.post("/submissions/batch", two).json() == {"error": "queue is full"}
    server.enqueue({"source": ""})
    response = server.post("/v1/run?wait=false", {"source": ""})
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
    assert server.enqueue({"source": ""}, headers={"Idempotency-Key": "a"}) == ids[0]
    wait_until(lambda: server.get_metric("proctor_queue_length") == 3)
    server("DELETE", f"/v1/jobs/{ids[0]}")
    server.enqueue({"source": ""})


def test_results_expire_but_unfinished_jobs_do_not(services, store):
    server = services.start_server("--store", store, "--retain", "3s", "--jobs", 1, *LONG_WALL_TIME)
    finished, slow = server.enqueue({"source": ""}), server.enqueue({"source": SLEEP_SOURCE})
    assert server.wait_for_result(finished)["passed"]
    wait_until(lambda: server.get_job_state(finished) is None)
    assert server("DELETE", f"/v1/jobs/{slow}").json()["state"] == "cancelled"


def test_queued_job_stores_assignment_and_server_limits(proctor, services, store):
    proctor.write("tasks/hw/test_it.py", "from solution import f\ndef test_f(): assert f() == 'x'")
    proctor.write("tasks/hw/word.txt", "x")
    proctor.write("tasks/hw/own.yaml", "extends: standard\nimports: {allow: [socket]}")
    proctor.write("tasks/hw/assignment.yaml", "provide: word.txt\npolicy: own.yaml")
    server = services.start_server(
        "--store", store, "--no-worker", "--assignments", "tasks", "--memory", "32M"
    )
    source = "import socket\ndef f(): return open('word.txt').read()"
    named = [server.enqueue({"source": source, "assignment": "hw"}, "grade") for _ in range(2)]
    inline = server.enqueue({"source": EVENS, "assignment": {"cases": EVENS_CASES}}, "grade")
    broken = server.enqueue(
        {"source": "", "assignment": {"cases": [{"call": "(", "expect": "1"}]}}, "grade"
    )
    large = server.enqueue({"source": "x = b'a' * 2**26"})
    shutil.rmtree(proctor.scratch_directory / "tasks")
    services.start_worker(store)
    assert all(server.wait_for_result(id)["passed"] for id in [*named, inline])
    assert (server.wait_for_result(broken)["verdict"], server.wait_for_result(broken)["score"]) == (
        "internal_error",
        None,
    )
    assert server.wait_for_result(large)["verdict"] == "memory_limit"


def test_callback_is_sent_only_to_allowed_host(services, store):
    listener = services.start_callback_listener()
    server = services.start_server("--store", store, "--allow-callback", listener.host)
    id = server.enqueue({"source": "print(1)", "callback_url": f"http://{listener.host}/done"})
    call = listener.calls.get(timeout=60)
    assert (call.method, call.path, call.body) == (
        "POST",
        "/done",
        server.get(f"/v1/jobs/{id}").json(),
    )
    for url in [
        f"{server.url}/",
        f"http://{listener.host}@127.0.0.1:{server.port}/",
        f"ftp://{listener.host}/",
        listener.host,
    ]:
        assert server.post("/v1/run", {"source": "", "callback_url": url}).status_code == 400


def test_callback_is_retried_only_without_response(services):
    listener = services.start_callback_listener()
    server = services.start_server("--allow-callback", "127.0.0.1")
    for path in "silent", "moved", "broken":
        server.run("", callback_url=f"http://{listener.host}/{path}")
    wait_until(lambda: server.get_metric('proctor_callbacks_total{outcome="failed"}') == 3)
    assert Counter(call.path for call in listener.calls.queue) == {
        "/silent": 3,
        "/moved": 1,
        "/broken": 1,
    }


def test_sigterm_finishes_running_job_and_leaves_queued_jobs(services, store):
    server = services.start_server("--store", store, "--jobs", 1)
    ids = [server.enqueue({"source": "import time; time.sleep(3)"}) for _ in range(2)]
    wait_until(lambda: server.get_job_state(ids[0]) == "running")
    server.close()
    server = services.start_server("--store", store, "--no-worker")
    assert [server.get_job_state(id) for id in ids] == ["done", "queued"]


def test_long_running_job_renews_lease(services, store):
    server = services.start_server("--store", store)
    other = services.start_worker(store)
    id = server.enqueue({"source": "import time; time.sleep(7)"})
    assert server.wait_for_result(id)["passed"]
    other.close()
    server.close()
    assert (server.log + other.log).count(id) == 1


def test_job_that_repeatedly_kills_workers_is_abandoned(services, store):
    """The test kills each worker as soon as that worker runs `fatal_job`."""
    server = services.start_server("--store", store, "--no-worker", *LONG_WALL_TIME)
    normal_job = server.enqueue({"source": "import time; time.sleep(1)"})
    fatal_job = server.enqueue({"source": SLEEP_SOURCE, "files": {"fatal": ""}})

    def is_running_fatal_job(worker):
        directories = [Path(f"/proc/{pid}/cwd") for pid in list_descendants(worker.process.pid)]
        with contextlib.suppress(OSError):
            return any((directory / "fatal").exists() for directory in directories)

    if not IS_ROOT:
        pytest.skip("only root can read a sandbox's working directory")
    for _ in range(3):
        worker = services.start_worker(store)
        wait_until(lambda: is_running_fatal_job(worker))  # noqa: B023
        worker.kill()
    services.start_worker(store)
    assert (
        server.wait_for_result(fatal_job)["verdict"] == "internal_error"
        and server.wait_for_result(normal_job)["passed"]
    )


JOB_COUNT = 1000
UNIQUE_OUTPUT_SOURCE = "import os, time\ntime.sleep(0.01)\nprint(input(), os.urandom(8).hex())"


def enqueue_jobs(server, listener):
    body = {"source": UNIQUE_OUTPUT_SOURCE, "callback_url": f"http://{listener.host}/"}
    url = f"{server.url}/v1/run?wait=false"
    return [
        server.session.post(url, json={**body, "stdin": str(n)}).json()["id"]
        for n in range(JOB_COUNT)
    ]


def assert_each_job_has_one_result(server, ids, listener):
    def wait_for_job_result(id):
        url = f"{server.url}/v1/jobs/{id}"
        return wait_until(lambda: server.session.get(url).json().get("result"), 90)

    results = {id: wait_for_job_result(id) for id in ids}
    assert [result["stdout"].split()[0] for result in results.values()] == [
        str(n) for n in range(JOB_COUNT)
    ]
    callback_bodies = [call.body for call in list(listener.calls.queue)]
    assert len({job["id"] for job in callback_bodies}) == len(callback_bodies) > JOB_COUNT * 0.9
    assert all(job["result"] == results[job["id"]] for job in callback_bodies)


def test_killing_server_loses_no_job(services):
    listener = services.start_callback_listener()
    options = ["--store", "jobs.sqlite", "--allow-callback", listener.host]
    server = services.start_server(*options, "--jobs", 1)
    ids = enqueue_jobs(server, listener)
    assert server.get_job_state(ids[0]) == "done" and server.get_job_state(ids[-1]) == "queued"
    server.kill()
    assert_each_job_has_one_result(services.start_server(*options, "--jobs", 8), ids, listener)


@pytest.mark.parametrize("victim", ["worker", "redis"])
def test_killing_worker_or_redis_loses_no_job(services, victim):
    redis, listener = services.start_redis(), services.start_callback_listener()
    server = services.start_server(
        "--store", redis.url, "--no-worker", "--allow-callback", listener.host
    )
    ids = enqueue_jobs(server, listener)
    workers = [services.start_worker(redis.url, "--jobs", 2) for _ in range(3)]
    wait_until(lambda: workers[2].log.count("job=") > 20)
    assert server.get_job_state(ids[-1]) == "queued"
    if victim == "worker":
        workers[0].kill()
    else:
        redis.close()
        assert server.post("/v1/run?wait=false", {"source": ""}).status_code == 503
        assert server.run("")["passed"] and server.get("/healthz").status_code == 503
        redis.start()
        wait_until(lambda: server.get("/healthz").status_code == 200)
    assert_each_job_has_one_result(server, ids, listener)
    assert "s@cret" not in server.log + workers[1].log and redis("XLEN", "proctor:queue") == "0"


def test_default_store_is_private_and_omits_synchronous_requests(proctor, server):
    server.run("")
    (path,) = proctor.scratch_directory.glob(".local/state/proctor/*.sqlite")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert sqlite3.connect(path).execute("SELECT count(*) FROM jobs").fetchone() == (0,)


def test_store_with_unknown_version_or_application_is_refused(proctor, services):
    services.start_server("--store", "later").close()
    sqlite3.connect(proctor.scratch_directory / "later").execute("PRAGMA user_version = 2")
    sqlite3.connect(proctor.scratch_directory / "other").execute("CREATE TABLE jobs (title)")
    redis = services.start_redis()
    redis("SET", "proctor:version", "2")
    for store, expected_message in (
        ("later", "not 2"),
        ("other", "not a job store"),
        (redis.url, "not 2"),
    ):
        finished = proctor("worker", "--store", store, timeout=60)
        assert finished.returncode == 2 and expected_message in finished.stderr
    finished = proctor("worker", env={"PROCTOR_STORE": redis.url.replace("cret", "x")})
    assert "WRONGPASS" in finished.stderr


def test_corrupt_job_payload_is_internal_error(proctor, services):
    """Builds a version 1 store with one valid payload and one corrupt payload."""
    payload = {"request": {"source": "print(1)"}, "policy": "standard", "limits": {"time": "1s"}}
    ids = [f"00000000-0000-4000-8000-00000000000{n}" for n in range(2)]
    with sqlite3.connect(proctor.scratch_directory / "old") as database:
        database.executescript("""
            PRAGMA application_id = 0x50726f63; PRAGMA user_version = 1;
            CREATE TABLE jobs (id TEXT PRIMARY KEY, kind TEXT, fingerprint TEXT, bundle TEXT,
                keeps_brief INTEGER, created INTEGER, finished INTEGER, result TEXT, brief TEXT);
            CREATE TABLE queue (place INTEGER PRIMARY KEY, id TEXT UNIQUE, bundle TEXT,
                attempts INTEGER DEFAULT 0, renewed INTEGER);
            CREATE TABLE bundles (id TEXT PRIMARY KEY, bytes BLOB);
        """)
        for id, text in zip(ids, (json.dumps(payload), "damaged"), strict=True):
            database.execute(
                "INSERT INTO jobs (id, kind, created, brief) VALUES (?, 'run', 1, ?)", (id, text)
            )
            database.execute("INSERT INTO queue (id) VALUES (?)", (id,))
    server = services.start_server("--store", "old")
    assert [server.wait_for_result(id)["verdict"] for id in ids] == ["pass", "internal_error"]
