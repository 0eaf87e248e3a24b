"""JSON through the `_json` C module. Importing `json` would cost a session 8 ms and 1 MB."""

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ScannerSettings:
    strict = True
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


accelerator: "Any" = _json
scanner = accelerator.make_scanner(ScannerSettings)
encoder = accelerator.make_encoder(
    None, None, _json.encode_basestring_ascii, None, ":", ",", False, False, False
)


def parse_json(text: str) -> "Any":
    return scanner(text, 0)[0]


def serialize_json(value: object) -> bytes:
    return "".join(encoder(value, 0)).encode()
