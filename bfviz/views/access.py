"""Whom the server answers. It has no login, and its pages hold people's data."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bokeh.server.util import check_allowlist
from bokeh.settings import settings
from tornado.httputil import HTTPServerRequest

_LOOPBACK = ("127.0.0.1", "localhost", "::1")  # on any port, as a tunnel may use another than the server's
_SOCKET_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))  # Linux lists each socket's owner here.
_ESTABLISHED = "01"


def refusal(request: HTTPServerRequest, allowed: set[str]) -> str | None:
    """Why a request is refused, or None. `allowed` are the hosts named by `panel serve --allow-websocket-origin`.

    A web page can point its own name at 127.0.0.1, and the browser then lets it read what this server sends. Such a
    request gives itself away by its Host.
    """
    headers, allowed = request.headers, {*allowed, *settings.allowed_ws_origin()}
    if not _is_ours(f"//{headers.get('Host', '')}", allowed):
        return "bfviz answers only at 127.0.0.1 or localhost. To reach it on another computer, use an SSH tunnel."
    embedded = headers.get("Sec-Fetch-Site") == "cross-site" and headers.get("Sec-Fetch-Dest") != "document"
    if embedded or ("Origin" in headers and not _is_ours(headers["Origin"], allowed)):
        return "bfviz does not answer other sites' pages. Open its address in a tab of its own."
    if _from_another_user(request):
        return "This bfviz belongs to another user of the computer. Start your own with `bfviz serve`."
    return None


def _is_ours(url: str, allowed: set[str]) -> bool:
    try:
        address = urlsplit(url.lower())
        return address.hostname in _LOOPBACK or check_allowlist(address.netloc, list(allowed))
    except ValueError:
        return False


def _from_another_user(request: HTTPServerRequest) -> bool:
    """Whether the system says that another ordinary user of this computer made the connection."""
    connection: Any = request.connection
    if not (
        hasattr(os, "getuid") and connection.stream and connection.stream.socket and request.remote_ip in _LOOPBACK
    ):
        return False
    client, server = connection.context.address[1], connection.stream.socket.getsockname()[1]
    for table in filter(Path.exists, _SOCKET_TABLES):
        for line in table.read_text().splitlines()[1:]:
            _, local, remote, state, _, _, _, owner, *_ = line.split()
            if state == _ESTABLISHED and local.endswith(f":{client:04X}") and remote.endswith(f":{server:04X}"):
                return int(owner) not in (0, os.getuid())
    return False
