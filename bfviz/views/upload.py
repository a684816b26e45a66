"""Files from the browser, written to a private temporary folder as they arrive."""

from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any
from weakref import WeakSet

import panel_material_ui as pmui

from bfviz.data.limits import MAX_FILE_BYTES
from bfviz.errors import InputError
from bfviz.views.jobs import Job, explained
from bfviz.views.parts import LOW
from bfviz.views.store import Store

CHUNK_BYTES = 2**21
TOO_LARGE = (
    f"An upload can hold {MAX_FILE_BYTES >> 30} GB. Compress the file, or use the command line for a larger one."
)
_folders: WeakSet[TemporaryDirectory] = WeakSet()


def delete_uploads() -> None:
    for folder in list(_folders):
        folder.cleanup()


class UploadedFiles(list[Path]):
    """The paths of one upload. The files are deleted when nothing refers to this list any more."""

    def __init__(self) -> None:
        super().__init__()
        self._folder = TemporaryDirectory(prefix="bfviz-", ignore_cleanup_errors=True)
        self._size = 0
        _folders.add(self._folder)

    def write(self, name: str, chunk: bytes) -> None:
        self._size += len(chunk)
        if self._size > MAX_FILE_BYTES:
            raise InputError(TOO_LARGE)
        path = Path(self._folder.name, PureWindowsPath(name).name)  # Drops folders written with either slash.
        if path not in self:
            self.append(path)
        with path.open("ab") as file:
            file.write(chunk)


class Upload(pmui.FileInput):
    """A button, and drop target, that calls `receive` with the uploaded files. Progress and errors show on the page."""

    def __init__(self, store: Store, label: str, receive: Callable[[UploadedFiles], object], **params: Any) -> None:
        params = {"multiple": True, "variant": "outlined", "margin": 0, "sx": LOW} | params
        super().__init__(
            label=label, uploaded_label=label, chunk_size=CHUNK_BYTES, max_total_file_size=MAX_FILE_BYTES, **params
        )
        self._store, self._receive = store, receive
        self._files: UploadedFiles | None = None
        self._job = Job("Uploading")

    def _handle_msg(self, msg: Any) -> None:
        """In place of the widget's own, which keeps several copies of each file in memory and shows no progress."""
        try:
            if msg["status"] == "initializing":
                self._job = self._store.track("upload", "Uploading")
                self._files = UploadedFiles()
            elif msg["status"] == "error":
                raise InputError(TOO_LARGE if "size" in msg["error"] else "The browser could not read that file.")
            elif self._files is None or self._job.cancelled:
                self._end()
            elif msg["status"] == "upload_event":
                self._files.write(msg["name"], bytes(msg["data"]))
                self._job.report(msg["chunk"] / msg["total_chunks"], msg["name"])
            elif not self._files:
                raise InputError("That file is empty. Check that it was saved or downloaded in full.")
            else:
                self._receive(self._files)
                self._end()
        except Exception as error:
            self._store.say(explained(error), "error")
            self._end()

    def _end(self) -> None:
        self._files = None
        self._store.untrack(self._job)
        self._send_msg({"status": "finished"})
