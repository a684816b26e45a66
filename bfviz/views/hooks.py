"""Every place where the dashboard reaches past the public interface of Panel or Bokeh.

tests/views/test_hooks.py has a test for each, which says what an upgrade has broken.
"""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

import panel_material_ui as pmui
import param
from bokeh.document import Document
from bokeh.server.tornado import BokehTornado
from panel.custom import ReactComponent
from panel.io import document as dispatching
from tornado.httputil import HTTPHeaders, HTTPServerRequest, ResponseStartLine
from tornado.web import Application, RequestHandler

# Given a request and the hosts that the server was told to allow, why it is refused, or None.
Screen = Callable[[HTTPServerRequest, set[str]], str | None]

_FORBIDDEN = 403
_PLAIN_TEXT = "text/plain; charset=utf-8"


class _Constant(param.Boolean):
    """Ignores what it is set to."""

    def __set__(self, page: Any, value: Any) -> None:
        pass


class NeverBusyPage(pmui.Page):
    """Never shown as busy. The usual page sends two messages to every open tab for each click in any of them."""

    busy = _Constant(default=False)


def send_stranded(document: Document) -> None:
    """Send any changes that Panel has queued for the browser and then forgotten.

    A change that is queued while an earlier one is being written waits for the next change, which may never come.
    """
    if document in dispatching._WRITE_MSGS and document not in dispatching._WRITE_BLOCK:
        dispatching.schedule_write_events(document, [], [])


class Echoes:
    """Tells a user's change to a Material widget from the browser's echo of one that the server made.

    Panel's React components write each value back once they have drawn it. If the server has sent a second value by
    then, the first comes back as though the user had chosen it.
    """

    SECONDS = 2.0

    def __init__(self, widget: object) -> None:
        self._echoing = isinstance(widget, ReactComponent)
        self._sent: deque[tuple[float, Any]] = deque(maxlen=16)

    def expect(self, value: Any) -> None:
        if self._echoing:
            self._sent.append((time.monotonic(), value))

    def include(self, value: Any) -> bool:
        if any(value == sent and time.monotonic() < at + self.SECONDS for at, sent in self._sent):
            return True
        self._sent.clear()
        return False


def is_connected(document: Document | None) -> bool:
    """Whether a browser has this document open. Bokeh's own callback for a closed tab comes half a minute late."""
    context: Any = document and document.session_context
    return bool(context and context.session and context.session.connection_count)


class _Refusal(RequestHandler):
    def initialize(self, reason: str) -> None:
        self._why = reason

    def prepare(self) -> None:
        self.set_status(_FORBIDDEN)
        self.set_header("Content-Type", _PLAIN_TEXT)
        self.finish(self._why)


def screen_every_request(screen: Screen) -> None:
    """Put `screen` before the routes of every Bokeh server in this process.

    The class is changed, and not one server, because a script under `panel serve` is never shown its server.
    """

    def find_handler(server: BokehTornado, request: HTTPServerRequest, **kwargs: Any) -> Any:
        if reason := screen(request, server.websocket_origins):
            return server.get_handler_delegate(request, _Refusal, {"reason": reason})
        return Application.find_handler(server, request, **kwargs)

    BokehTornado.find_handler = find_handler  # type: ignore[method-assign, assignment]


def screen_own_request(document: Document, screen: Screen) -> bool:
    """Apply `screen` to the request that is building `document`, and return whether it may go on.

    Under `panel serve`, the first request is past the routes by the time that any of our code has run.
    """
    context: Any = document.session_context
    request = context.request._request
    connection = request.connection
    handler = getattr(connection._close_callback, "__self__", None)  # A websocket has none by now.
    reason = screen(request, handler.application.websocket_origins if handler else set())
    if reason and handler:
        body = reason.encode()
        headers = HTTPHeaders({"Content-Type": _PLAIN_TEXT, "Content-Length": str(len(body)), "Connection": "close"})
        connection.write_headers(ResponseStartLine("HTTP/1.1", _FORBIDDEN, "Forbidden"), headers, body)
        connection.close()
    return not reason
