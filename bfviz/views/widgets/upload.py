"""Files from the browser, written to a private temporary folder as they arrive."""

from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any
from weakref import WeakSet

import param
from panel.custom import JSComponent

from bfviz.errors import InputError
from bfviz.io.limits import MAX_FILE_BYTES
from bfviz.session.jobs import Cancelled, Job, explained
from bfviz.views.store import Store
from bfviz.views.widgets.parts import CSS, on_message

_folders: WeakSet[TemporaryDirectory] = WeakSet()


def delete_uploads() -> None:
    for folder in list(_folders):
        folder.cleanup()


class UploadedFiles(list[Path]):
    """The paths of one upload. The files are deleted when nothing refers to this list any more."""

    def __init__(self) -> None:
        super().__init__()
        self._folder = TemporaryDirectory(prefix="bfviz-", ignore_cleanup_errors=True)
        _folders.add(self._folder)

    def write(self, name: str, chunk: bytes) -> None:
        path = Path(self._folder.name, PureWindowsPath(name).name)  # Drops folders written with either slash.
        if path not in self:
            self.append(path)
        with path.open("ab") as file:
            file.write(chunk)


class Upload(JSComponent):
    """A button, and drop target, that calls `receive` with the uploaded files. Progress and errors show on the page.

    Panel's own file inputs keep several copies of each file in memory, and cannot be called off.
    """

    label = param.String()
    multiple = param.Boolean(True)
    disabled = param.Boolean()
    answer = param.Dict({"number": 0, "carry_on": False}, doc="To the browser's last message.")

    _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    _stylesheets = [CSS]

    def __init__(self, store: Store, label: str, receive: Callable[[UploadedFiles], object], **params: Any) -> None:
        super().__init__(label=label, margin=0, **params)
        self._store, self._receive = store, receive
        self._files: UploadedFiles | None = None
        self._job = Job("Uploading")
        self._size = self._written = 0
        on_message(self, lambda message: self.take(**message))

    def take(self, step: str, size: int = 0, name: str = "", data: bytes = b"") -> None:
        """One message from the browser: "begin" with the size of all files, then each "chunk", then "end"."""
        carry_on = False
        try:
            if step == "begin":
                self._size, self._written = size, 0
                self._check_size()
                self._job, self._files = self._store.track("upload", "Uploading"), UploadedFiles()
            elif self._files is None:
                raise Cancelled
            elif step == "chunk":
                self._written += len(data)
                self._check_size()
                self._job.report(self._written / self._size, name)
                self._files.write(name, data)
            elif step == "unreadable":
                raise InputError(f"The browser could not read {name}. Choose a file, not a folder, that is not in use.")
            elif not self._job.cancelled:
                self._receive(self._files)
            carry_on = step != "end"
        except Cancelled:
            pass
        except Exception as error:
            self._store.say(explained(error), "error")
        if not carry_on:
            self._files = None
            self._store.untrack(self._job)
        self.answer = {"number": self.answer["number"] + 1, "carry_on": carry_on}

    def _check_size(self) -> None:
        if not self._size:
            raise InputError("That file is empty. Check that it was saved or downloaded in full.")
        if max(self._size, self._written) > MAX_FILE_BYTES:
            raise InputError(
                f"An upload can hold {MAX_FILE_BYTES >> 30} GB. Compress the file, or use the command line."
            )
