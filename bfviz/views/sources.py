"""Where the open data came from, kept so that they can be read again with other options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bfviz.data.dataset import listed
from bfviz.data.files import stem_and_suffix
from bfviz.errors import InputError
from bfviz.examples import EXAMPLES

_COMPANIONS = (".bim", ".fam", ".map", ".cls", ".tbi", ".csi")  # Their readers find them beside the main file.


@dataclass(frozen=True, eq=False)
class Source:
    path: Path
    options: Mapping[str, Any] = field(default_factory=dict)  # of `bfviz.load`
    example: str | None = None
    uploads: tuple = ()  # held so that their temporary files stay

    @classmethod
    def of_example(cls, key: str) -> "Source":
        return cls(EXAMPLES[key].path, example=key)

    @classmethod
    def of_upload(cls, files: Sequence[Path]) -> "Source":
        """The data in some files given together: the largest table, with any other as its sample annotations."""
        tables = [path for path in files if stem_and_suffix(path)[1] not in _COMPANIONS] or list(files[:1])
        tables.sort(key=lambda path: -path.stat().st_size)
        if len(tables) > 2:
            names = listed(path.name for path in tables)
            raise InputError(f"{names} are separate tables. Upload one, with at most one file of sample annotations.")
        return cls(tables[0], {"annotations": tables[1]} if tables[1:] else {}, uploads=(files,))

    @property
    def saved_run(self) -> bool:
        return self.path.suffix.lower() == ".bfviz"
