"""Where the open data came from, kept so that they can be read again with other options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bfviz.data import main_file
from bfviz.examples import EXAMPLES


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
        main, annotations = main_file(files)
        return cls(main, {"annotations": annotations} if annotations else {}, uploads=(files,))

    @property
    def saved_run(self) -> bool:
        return self.path.suffix.lower() == ".bfviz"
