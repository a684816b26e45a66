"""Uploads, as the server receives them."""

import os

import pytest

from bfviz.views.store import Store
from bfviz.views.widgets import upload
from tests.session.helpers import running


def send(widget, name, *chunks, size=None):
    widget.take("begin", size=size or sum(map(len, chunks)))
    for chunk in chunks:
        widget.take("chunk", name=name, data=chunk)
    widget.take("end")


@pytest.mark.parametrize("name", ["a.csv", "../../a.csv", "/etc/a.csv", "C:\\data\\a.csv"])
def test_an_upload_stays_in_its_own_folder_and_goes_with_it(name):
    received = []
    send(upload.Upload(Store(), "Upload", received.append), name, b"a,b\n", b"1,2\n")
    [path] = received[0]
    assert (path.name, path.read_bytes()) == ("a.csv", b"a,b\n1,2\n") and path.parent.name.startswith("bfviz-")
    received.clear()
    assert not path.parent.exists()


def test_an_empty_oversized_or_cancelled_upload_is_not_opened(monkeypatch):
    store, received = Store(), []
    widget = upload.Upload(store, "Upload", received.append)
    send(widget, "a.csv")
    assert "empty" in store.message[0]
    monkeypatch.setattr(upload, "MAX_FILE_BYTES", 10)
    for size in (None, 5):
        store.message = None
        send(widget, "a.csv", b"123456", b"123456", size=size)
        assert "An upload can hold" in store.message[0]
    widget.take("begin", size=2)
    store.cancel("upload")
    widget.take("chunk", name="a.csv", data=b"1")
    assert not widget.answer["carry_on"] and not received and not store.jobs


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_an_upload_to_a_full_disk_gets_a_message_and_the_run_goes_on(opened):
    store, received = running(opened()), []
    widget = upload.Upload(store, "Upload", received.append)
    widget.take("begin", size=2)
    widget.take("chunk", name="a.csv", data=b"1")
    [path] = widget._files
    path.unlink()
    path.symlink_to("/dev/full")
    widget.take("chunk", name="a.csv", data=b"2")
    widget.take("end")
    assert "No space left" in store.message[0] and not path.parent.exists()
    assert (received, store.jobs, store.state) == ([], {}, "running")
