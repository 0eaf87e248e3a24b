"""Sends a request to the server at PROCTOR_URL, or to the local server if it is unset."""

from __future__ import annotations

import os
from typing import NamedTuple

from proctor import local
from proctor.results import Json


class Request(NamedTuple):
    operation: str  # The `op` value of `proctor serve --stdio`.
    body: bytes = b"{}"
    session: str = ""


def get_server_url() -> str:
    return os.environ.get("PROCTOR_URL", "")


def send_request(url: str, request: Request) -> Json:
    if url:
        from proctor import remote

        return remote.send_request(url, *request)
    future = local.submit_request(*request)
    try:
        return future.result()
    finally:
        future.cancel()


async def send_request_async(url: str, request: Request) -> Json:
    import asyncio

    if url:
        return await asyncio.to_thread(send_request, url, request)
    return await asyncio.wrap_future(local.submit_request(*request))
