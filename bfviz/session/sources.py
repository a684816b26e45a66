"""Where the open data came from, kept so that they can be read again with other options."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bfviz.data import main_file
from bfviz.errors import InputError
from bfviz.examples import EXAMPLES
from bfviz.io.formats import format_of

_SAVED_RUN = ".bfviz"


@dataclass(frozen=True, eq=False)
class Source:
    path: Path
    options: Mapping[str, Any] = field(default_factory=dict)  # of `bfviz.load`
    example: str | None = None
    uploads: tuple[Sequence[Path], ...] = ()  # held so that their temporary files stay
    may_annotate: bool = False  # whether it may be meant as annotations for the data that are open

    @classmethod
    def of_example(cls, key: str) -> Source:
        return cls(EXAMPLES[key].path, example=key)

    @classmethod
    def of_upload(cls, files: Sequence[Path]) -> Source:
        if len(files) == 1 and (alone := cls(files[0], uploads=(files,))).saved_run:
            return alone
        main, annotations = main_file(files)
        options = {"annotations": annotations} if annotations else {}
        return cls(main, options, uploads=(files,), may_annotate=len(files) == 1)

    @property
    def saved_run(self) -> bool:
        return self.path.suffix.lower() == _SAVED_RUN

    @property
    def has_sheets(self) -> bool:
        """Whether the file is of a kind that can hold several tables."""
        try:
            return format_of(self.path) in ("sheet", "r")
        except InputError:
            return False

    def same_files(self, other: Source | None) -> bool:
        """Whether the two differ at most in how they are read."""
        return other is not None and self._files == other._files

    @property
    def _files(self) -> tuple[Path, Path | None]:
        return self.path, self.options.get("annotations")

    def with_options(self, **options: Any) -> Source:
        """The same file, read in another way. None puts an option back to its default."""
        given = {name: value for name, value in {**self.options, **options}.items() if value is not None}
        return replace(self, options=given, may_annotate=False)

    def annotated(self, annotations: Source) -> Source:
        return replace(self.with_options(annotations=annotations.path), uploads=self.uploads + annotations.uploads)
