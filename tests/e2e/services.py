"""Servers, workers and Redis on loopback, pattern started and stopped by the test that uses it."""

import contextlib
import http.server
import json
import queue
import re
import shutil
import socket
import subprocess
import threading
from dataclasses import dataclass

import pytest
from support import wait_until

jsonschema = pytest.importorskip("jsonschema")
requests = pytest.importorskip("requests")

# Both programs terminate even if proctor fails to stop them.
SLEEP_SOURCE = "import time\ntime.sleep(120)"
SPIN_SOURCE = "for _ in range(10**9): pass"
# With these server options SLEEP_SOURCE outlasts every timeout in the tests, so a job that ends
# early was cancelled, however loaded the machine is.
LONG_WALL_TIME = ("--wall-time", "300s")


class Process:
    def __init__(self, proctor, *args, ready, **options):
        self.log_path = proctor.write(
            f"logs/{id(self)}-{len(list(proctor.scratch_directory.glob('logs/*')))}"
        )
        with open(self.log_path, "w") as log:
            self.process = proctor.start(*args, stderr=log, **options)
        self.ready_match = wait_until(lambda: re.search(ready, self.log) or self.process.poll())
        assert self.process.poll() is None, self.log

    @property
    def log(self):
        return self.log_path.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        with self.process:
            if self.process.poll() is None:
                self.process.terminate()
                try:
                    assert self.process.wait(30) == 0, self.log
                finally:
                    self.process.kill()
        assert "Sanitizer" not in self.log and "runtime error" not in self.log, self.log


class Server(Process):
    """A running `proctor serve`. Validates every response against its /openapi.json."""

    def __init__(self, proctor, *options, token=None):
        env = {"HOME": str(proctor.scratch_directory)}
        listen = ["--listen", "127.0.0.1:0"]
        super().__init__(
            proctor, "serve", *listen, *options, ready=r"listening on \S+:(\d+)", env=env
        )
        self.port = int(self.ready_match[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self.session = requests.Session()
        self.session.trust_env = False
        headers = {"X-Auth-Token": token} if token else {}
        self.openapi_document = self.session.get(f"{self.url}/openapi.json", headers=headers).json()

    def __call__(self, method, path, body=None, **options):
        response = self.session.request(method, self.url + path, json=body, timeout=60, **options)
        self.validate_response(method.lower(), path.split("?")[0].rstrip("/"), response)
        return response

    def validate_response(self, method, path, response):
        paths = self.openapi_document["paths"]
        matching = [
            pattern
            for pattern in paths
            if re.fullmatch(re.sub(r"{\w+}", "[^/]+", pattern.replace("{path}", ".+")), path)
        ]
        operation = paths[path if path in paths else matching[0]].get(method) if matching else None
        responses = operation["responses"] if operation else paths["/metrics"]["get"]["responses"]
        description = responses.get(str(response.status_code), responses["default"])
        if "$ref" in description:
            description = self.openapi_document["components"]["responses"][
                description["$ref"].split("/")[-1]
            ]
        if "content" not in description:
            assert response.content == b""
            return
        if "*/*" in description["content"]:
            return
        kind = response.headers["Content-Type"].split(";")[0]
        schema = {
            **description["content"][kind]["schema"],
            "components": self.openapi_document["components"],
        }
        value = response.json() if kind == "application/json" else response.text
        jsonschema.Draft202012Validator(schema).validate(value)

    def get(self, path, **options):
        return self("GET", path, **options)

    def post(self, path, body=None, **options):
        return self("POST", path, body, **options)

    def run(self, source, **extra):
        response = self.post("/v1/run", {"source": source, **extra})
        assert response.status_code == 200, response.text
        return response.json()

    def grade(self, source, assignment, **extra):
        response = self.post("/v1/grade", {"source": source, "assignment": assignment, **extra})
        assert response.status_code == 200, response.text
        return response.json()

    def enqueue(self, body, route="run", **options):
        response = self.post(f"/v1/{route}?wait=false", body, **options)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def get_job_state(self, id):
        return self.get(f"/v1/jobs/{id}").json().get("state")

    def wait_for_result(self, id, timeout_s=60):
        return wait_until(lambda: self.get(f"/v1/jobs/{id}").json().get("result"), timeout_s)

    def get_metric(self, name):
        found = re.search(rf"^{re.escape(name)} (\S+)$", self.get("/metrics").text, re.M)
        return float(found[1]) if found else 0

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), 30)


class Redis:
    def __init__(self, directory):
        if not shutil.which("redis-server"):
            pytest.skip("redis-server is not installed")
        with socket.create_server(("127.0.0.1", 0)) as reserved:
            self.port = reserved.getsockname()[1]
        self.directory = directory
        self.url = f"redis://:s%40cret@127.0.0.1:{self.port}/2"
        self.client_command = ["redis-cli", "-p", str(self.port), "-a", "s@cret", "-n", "2"]
        self.start()

    def start(self):
        settings = {"bind": "127.0.0.1", "port": self.port, "dir": self.directory, "save": ""}
        settings |= {"appendonly": "yes", "appendfsync": "always", "requirepass": "s@cret"}
        options = [str(word) for key, value in settings.items() for word in (f"--{key}", value)]
        self.process = subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL)
        wait_until(lambda: self("PING") == "PONG")

    def __call__(self, *command):
        client = [*self.client_command, *command]
        return subprocess.run(client, capture_output=True, text=True, check=False).stdout.strip()

    def close(self):
        self.process.kill()
        self.process.wait()


@dataclass
class Callback:
    method: str
    path: str
    body: dict


class CallbackListener:
    """Records callback requests. The request path selects the response status."""

    def __init__(self):
        calls = self.calls = queue.Queue()

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                calls.put(Callback(self.command, self.path, json.loads(body)))
                if self.path != "/silent":
                    self.send_response({"/moved": 307, "/broken": 500}.get(self.path, 200))
                    self.send_header("Location", "/elsewhere")
                    self.end_headers()

            do_PUT = do_POST

            def log_message(self, *_):
                pass

        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class Services(contextlib.ExitStack):
    def __init__(self, proctor):
        super().__init__()
        self.proctor = proctor

    def close_on_exit(self, resource):
        return self.enter_context(contextlib.closing(resource))

    def start_server(self, *options, **extra):
        return self.close_on_exit(Server(self.proctor, *options, **extra))

    def start_worker(self, store, *options):
        return self.close_on_exit(
            Process(self.proctor, "worker", "--store", store, *options, ready="taking jobs")
        )

    def start_redis(self):
        return self.close_on_exit(Redis(self.proctor.write("redis/.close_on_exit").parent))

    def start_callback_listener(self):
        return self.close_on_exit(CallbackListener())
