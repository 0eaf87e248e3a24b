"""Sends requests to the server at PROCTOR_URL over a pool of keep-alive connections."""

from __future__ import annotations

import atexit
import http.client
import json
import os
import time
from urllib.parse import quote, urlsplit

from proctor.results import Json, ProctorError

CONNECT_TIMEOUT_SECONDS = 10
REPLY_TIMEOUT_SECONDS = 3600
STATUS_UNAVAILABLE = 503
MAX_ATTEMPTS = 5

idle_connections: dict[str, list[http.client.HTTPConnection]] = {}


def close_idle_connections() -> None:
    while idle_connections:
        for connection in idle_connections.popitem()[1]:
            connection.close()


os.register_at_fork(after_in_child=close_idle_connections)
atexit.register(close_idle_connections)


def open_connection(url: str) -> http.client.HTTPConnection:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ProctorError("PROCTOR_URL must begin with http:// or https://, and name a host")
    connection_type = (
        http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    )
    connection: http.client.HTTPConnection
    connection = connection_type(parts.hostname, parts.port, timeout=CONNECT_TIMEOUT_SECONDS)
    connection.connect()
    connection.sock.settimeout(REPLY_TIMEOUT_SECONDS)
    return connection


def get_route(operation: str, session: str) -> tuple[str, str]:
    """Returns the HTTP method and path for `operation`."""
    if operation == "session.close":
        return "DELETE", f"/v1/sessions/{session}"
    if operation == "session.artifacts":
        return "GET", f"/v1/sessions/{session}/artifacts"
    if session:
        return "POST", f"/v1/sessions/{session}/{operation.removeprefix('session.')}"
    return "POST", "/v1/sessions" if operation == "session.open" else f"/v1/{operation}"


def send_http_request(url: str, method: str, path: str, body: bytes) -> tuple[int, bytes]:
    headers = {"Content-Type": "application/json"}
    if token := os.environ.get("PROCTOR_TOKEN"):
        headers["Authorization"] = f"Bearer {token.strip()}"
    pool = idle_connections.setdefault(url, [])
    while True:
        try:
            connection, reused = pool.pop(), True
        except IndexError:
            connection, reused = open_connection(url), False
        try:
            connection.request(method, urlsplit(url).path.rstrip("/") + path, body, headers)
            response = connection.getresponse()
            reply = response.read()
        except BaseException as error:
            connection.close()
            # Retry if the server has closed a pooled connection after its inactivity timeout.
            if reused and isinstance(error, ConnectionError):
                continue
            raise
        if not response.will_close:
            pool.append(connection)
        return response.status, reply


def send_with_retries(url: str, method: str, path: str, body: bytes) -> tuple[int, bytes]:
    try:
        for attempt in range(1, MAX_ATTEMPTS + 1):
            status, text = send_http_request(url, method, path, body)
            if status != STATUS_UNAVAILABLE or attempt == MAX_ATTEMPTS:
                break
            time.sleep(attempt / 2)
    except (OSError, http.client.HTTPException, ValueError) as error:
        raise ProctorError(f"cannot reach {urlsplit(url).hostname}: {error}") from error
    return status, text


def download_file(url: str, path: str) -> bytes:
    status, content = send_with_retries(url, "GET", quote(path), b"")
    if status != 200:
        parse_response(status, content)
    return content


def send_request(url: str, operation: str, body: bytes, session: str) -> Json:
    return parse_response(*send_with_retries(url, *get_route(operation, session), body))


def parse_response(status: int, text: bytes) -> Json:
    try:
        reply: Json = json.loads(text)
        if status in (200, 201) and not reply.keys().isdisjoint(
            ("verdict", "calls", "id", "artifacts")
        ):
            return reply
        cause = reply["error"]
    except (ValueError, LookupError, TypeError, AttributeError):
        cause = f"the server replied with HTTP status {status} and a body that is not a proctor response"
    raise ProctorError(cause, status)
