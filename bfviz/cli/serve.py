"""`bfviz serve`: the dashboard, for this computer only."""

import argparse
import errno
import gc
import logging
import os
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

from bfviz.cli import options
from bfviz.errors import InputError
from bfviz.settings import Settings

ADDRESS = "127.0.0.1"
PORT = 5006
WARM_UP_DELAY = 2.0  # seconds
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", metavar="FILE", help="a table or a saved run to open, in place of the example"
    )
    parser.add_argument(
        "--port", type=int, metavar="N", help=f"the port (default: {PORT}, or a free one if it is taken)"
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser tab")
    parser.add_argument("--keep-nothing", action="store_true", help="do not keep long runs on disk")
    options.add_load_options(parser)
    options.add_settings(parser)


def run(args: argparse.Namespace) -> None:
    given = options.settings_options(args)
    settings = Settings.of(given)
    if args.file and not Path(args.file).exists():
        raise InputError(f"There is no file {args.file}. Check the name and the folder.")
    if args.port is not None and not 0 <= args.port < 2**16:
        raise InputError(f"--port cannot be {args.port}. Use a number up to {2**16 - 1}.")
    port = _free_port(args.port)

    gc.disable()
    import panel as pn

    from bfviz.session import warmup
    from bfviz.session.library import Library, default_folder
    from bfviz.session.registry import Registry
    from bfviz.session.sources import Source
    from bfviz.views import access, hooks
    from bfviz.views.shell import PAGE_MODULES
    from bfviz.views.store import Store
    from bfviz.views.tab import dashboard

    source = Source(Path(args.file), options.load_options(args)) if args.file else None
    library = Library(default_folder(), may_write=not args.keep_nothing)
    registry = Registry(Store, library, source, settings if given else None)
    hooks.screen_every_request(access.refusal)
    for name in ("asyncio", "bokeh.server.views.ws"):
        logging.getLogger(name).addFilter(_worth_logging)
    server = pn.serve(
        lambda: dashboard(registry),
        address=ADDRESS,
        port=port,
        websocket_origin=[f"{host}:{port}" for host in (ADDRESS, "localhost")],
        title="bfviz",
        show=False,
        start=False,
        verbose=False,
    )
    server.start()
    url = f"http://{ADDRESS}:{port}/"
    _stop_on_signals(registry.close)
    print(f"bfviz is at {url} (Ctrl-C stops it)", flush=True)
    if not args.no_browser and (
        sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    ):
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    # A first page is served sooner if the warm-up waits for it, and the page then starts the warm-up itself.
    server.io_loop.call_later(WARM_UP_DELAY, lambda: registry.sessions or warmup.begin(PAGE_MODULES))
    sys.setswitchinterval(0.001)  # The server lets go of the interpreter at each write, and must get it back quickly.
    gc.freeze()  # Spares each collection a walk through the libraries.
    gc.enable()
    server.io_loop.start()


def _worth_logging(record: logging.LogRecord) -> bool:
    """A tab that is closed during a run cuts some messages short, which is no fault."""
    return not any(words in record.getMessage() for words in ("WebSocketClosedError", "connection was closed"))


def _free_port(asked: int | None) -> int:
    try:
        with socket.create_server((ADDRESS, PORT if asked is None else asked)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        if asked is None:
            return _free_port(0)
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        raise InputError(f"Port {asked} {cause}. Choose another with --port.") from None


def _stop_on_signals(keep_runs: Callable[[], None]) -> None:
    """Exit on Ctrl-C, on a request to terminate, or when the terminal closes. A second signal does not wait."""

    def leave(*_: object) -> None:
        from bfviz.views.widgets.upload import delete_uploads

        try:
            delete_uploads()
        finally:
            os._exit(0)  # A normal exit would wait for the threads that are compiling or sampling.

    def keep_and_leave() -> None:
        try:
            keep_runs()
        finally:
            leave()

    def stop(*_: object) -> None:
        for number in _SIGNALS:
            signal.signal(number, leave)
        # The signal may have interrupted this thread while it held a lock that the keeping needs.
        threading.Thread(target=keep_and_leave, daemon=True).start()

    for number in _SIGNALS:
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)
