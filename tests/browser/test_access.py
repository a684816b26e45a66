"""Whom the server answers, under both ways of starting it. Every request goes to the test's own server."""

import http.client
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import bfviz
from tests.browser.driving import Tab

WEBSOCKET = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
WEBSOCKET |= {"Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA=="}


def answer(port, path, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


@contextmanager
def panel_serve():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    app = Path(bfviz.__file__).parents[1] / "app.py"
    command = [sys.executable, "-m", "panel", "serve", app, "--address", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            assert any("Starting Bokeh server with process id" in line for line in process.stdout)
            yield port
        finally:
            process.kill()


def check_hosts(port, page):
    foreign = f"other.test:{port}"
    for path in (page, f"{page.rstrip('/')}/autoload.js?bokeh-autoload-element=1", "/static/js/bokeh.min.js"):
        for host in (foreign, f"localhost.other.test:{port}", "127.0.0.1.other.test"):
            status, text = answer(port, path, Host=host, Origin=f"http://{host}")
            assert (status, "token" in text) == (403, False)
        assert answer(port, path, Origin=f"http://{foreign}")[0] == 403
    assert answer(port, f"{page.rstrip('/')}/ws", Host=foreign, Origin=f"http://{foreign}", **WEBSOCKET)[0] == 403
    # An SSH tunnel arrives with the Host that the browser used, on whatever port.
    for host in (f"localhost:{port}", f"127.0.0.1:{port}", "localhost:8000"):
        status, text = answer(port, page, Host=host)
        assert (status, "token" in text) == (200, True)


def test_bfviz_serve_refuses_every_foreign_host(server):
    check_hosts(urlsplit(server.url).port, "/")


def test_panel_serve_refuses_them_from_its_first_request_and_shows_the_page(context):
    with panel_serve() as port, context.new_page() as page:
        check_hosts(port, "/app")
        tab = Tab(page, f"http://localhost:{port}/").open(f"http://localhost:{port}/app")
        tab.sees("4,849 samples")
