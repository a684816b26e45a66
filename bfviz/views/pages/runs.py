"""The Runs page: the library's list, and where and whether runs are kept."""

import time
from pathlib import Path

import pandas as pd
import panel_material_ui as pmui
from panel.viewable import Viewable

import bfviz
from bfviz.errors import InputError
from bfviz.io.dataset import counted
from bfviz.session.keeper import KEEP_SECONDS
from bfviz.session.library import MAX_BYTES, KeptRun
from bfviz.session.workspace import Slot
from bfviz.views.base import View
from bfviz.views.store import Store
from bfviz.views.widgets import parts
from bfviz.views.widgets.field import Field
from bfviz.views.widgets.parts import escape
from bfviz.views.widgets.table import Table
from bfviz.views.widgets.upload import Upload, UploadedFiles

COMPARED = Slot[tuple[str, str]]("compared runs")  # their keys in the library
_KEEPING = Slot[None]("keeping the run")
_MOST_NAME_CHARACTERS = 80


def keeping_tools(view: View) -> list[Viewable]:
    """The buttons that add to the list: the current run, or a saved run's file."""
    store = view.store

    def keep() -> None:
        store.latest()
        store.keep(COMPARED, None)
        store.launch(_KEEPING, "Keeping the run", lambda job: store.keep_run())

    def add(files: UploadedFiles) -> None:
        store.keep(COMPARED, None)
        store.launch(_KEEPING, f"Reading {files[0].name}", lambda job: _keep_file(store, files[0]))

    return [
        parts.button("Keep the current run", view.safely(keep)),
        Upload(store, "Add a saved run", add, multiple=False),
    ]


def _keep_file(store: Store, path: Path) -> None:
    store.keep_result(bfviz.open_run(path), path.stem)


def kept_at(run: KeptRun) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(run.saved_at))


class RunsPage(View):
    watches = ("runs", "kept_run", "keeping")

    def build(self) -> Viewable:
        store = self.store
        store.library.later(store.library.rescan)
        self._chosen = ""  # a run's key
        self._confirming = False
        self._table, self._hint = Table({"Minutes": 1, "MB": 1}, self._pick), parts.text()
        name = Field(
            store,
            "run name",
            "Name",
            shown=lambda: run.name if (run := self._run) else "",
            apply=self._rename,
            blocks=None,
            max_length=_MOST_NAME_CHARACTERS,
        )
        self._delete = parts.button("Delete", self.safely(self._delete_chosen), color="error")
        self._tools = parts.row(
            self.add(name),
            parts.button("Open", self.safely(self._open), variant="contained"),
            parts.button("Compare", self.safely(self._compare)),
            self._delete,
            margin=(8, 0, 2, 0),
        )
        self._where = parts.text()
        self._switch = pmui.Switch(label="Keep runs on this computer", size="small", margin=0, width=220)
        self.on(self._switch, self._set_keeping)
        about = parts.card("Where runs are kept", self._where, tools=[self._switch], sizing_mode="stretch_width")
        listing = parts.card("Runs", parts.hinted(self._table, self._hint), self._tools, tools=keeping_tools(self))
        return parts.column(listing, about, sizing_mode="stretch_both")

    @property
    def _run(self) -> KeptRun | None:
        return self.store.library.find(self._chosen)

    def _pick(self, key: str) -> None:
        self._chosen, self._confirming = key, False
        self.store.withdraw(["run name"])
        self.redraw()

    def _rename(self, name: str) -> None:
        if not name.strip():
            raise InputError("A run needs a name.")
        self.store.library.amend(self._chosen, name=name.strip())

    def _open(self) -> None:
        if (run := self._run) and run != self.store.kept_run:
            self.store.reopen(run)
        self.store.page = "Network"

    def _compare(self) -> None:
        """With the newest of the other runs, which the next page can change."""
        others = [run.key for run in self.store.runs if run.key != self._chosen]
        self.store.keep(COMPARED, (self._chosen, others[0]) if others else None)
        self.store.page = "Compare runs"

    def _delete_chosen(self) -> None:
        confirmed, self._confirming = self._confirming, not self._confirming
        self.redraw()
        if confirmed:
            self.store.library.delete(self._chosen)

    def _set_keeping(self, keeping: bool) -> None:
        self.redraw()
        self.store.library.switch(keeping)

    def refresh(self, changed: set[str]) -> None:
        library, runs, current = self.store.library, self.store.runs, self.store.kept_run
        if not self._run:
            self._chosen = runs[0].key if runs else ""
        rows = {
            run.key: {
                "Name": f"{run.name} (open)" if current and run.key == current.key else run.name,
                "Settings": run.settings,
                "Minutes": run.seconds / 60,
                "Kept": kept_at(run),
                "MB": run.size / 1e6 if library.on_disk(run) else "in memory",
            }
            for run in runs
        }
        marked = [i for i, key in enumerate(rows) if key == self._chosen]
        self._table.show(pd.DataFrame.from_dict(rows, orient="index"), marked)
        self._hint.object = "" if runs else "<b>No run is kept yet.</b><span>Reopen and compare runs here.</span>"
        self._tools.visible = bool(runs)
        self._delete.label = "Delete for good?" if self._confirming else "Delete"
        self._switch.param.update(value=library.keeping, disabled=not library.may_write)
        self._where.object = self._whereabouts()

    def _whereabouts(self) -> str:
        library = self.store.library
        if library.keeping:
            rule = f"A run is kept by itself once it has sampled for {KEEP_SECONDS:g} s, and then as it goes on."
        else:
            rule = "<b>Nothing is written to disk.</b> A run that you keep stays in memory until bfviz stops."
        on_disk = [run.size for run in library.runs if library.on_disk(run)]
        if not (library.keeping or on_disk):
            return rule
        return (
            f"{rule} <code>{escape(library.folder)}</code> has {counted(len(on_disk), 'run')}, in "
            f'{sum(on_disk) / 1e6:,.1f} of at most {MAX_BYTES / 1e6:,.0f} MB. <b class="warn">They hold the data</b>, '
            "and only you can read them. None is deleted unless you delete it."
        )
