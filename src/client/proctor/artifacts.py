"""The files that a run or a session has written."""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass, field
from typing import Any

from proctor import transport


@dataclass(frozen=True)
class Artifact:
    path: str
    size: int
    type: str
    _url: str = field(repr=False, compare=False)
    _job: str = field(repr=False, compare=False)
    _session: str = field(repr=False, compare=False)

    def read(self) -> bytes:
        """Returns the file's contents. For a session, these are the current contents."""
        if self._url:
            from proctor import remote

            resource = f"sessions/{self._session}" if self._session else f"jobs/{self._job}"
            return remote.download_file(self._url, f"/v1/{resource}/artifacts/{self.path}")
        body = json.dumps(
            {"path": self.path} | ({} if self._session else {"job": self._job})
        ).encode()
        operation = "session.artifacts" if self._session else "artifacts"
        reply = transport.send_request("", transport.Request(operation, body, self._session))
        return base64.b64decode(reply["base64"])


def parse_artifacts(reply: dict[str, Any], url: str, session: str = "") -> tuple[Artifact, ...]:
    job = "" if session else reply.get("id", "")
    files = reply.get("artifacts", ())
    return tuple(
        Artifact(file["path"], file["size"], file["type"], url, job, session) for file in files
    )
