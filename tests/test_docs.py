"""The manual's Python runs, and its reference lists what exists."""

import argparse
import re
import shutil
from dataclasses import fields
from importlib import import_module
from pathlib import Path

import pytest

import bfviz
from bfviz.cli import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")


def blocks(page):
    """Each Python block, padded so that an error gives its line on the page."""
    text = page.read_text(encoding="utf-8")
    found = re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return ["\n" * text.count("\n", 0, block.start(1)) + block[1] for block in found]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_python_runs(page, tmp_path, monkeypatch, request):
    if '"bfi.csv"' in "".join(blocks(page)):  # Its licence keeps it out of the package.
        shutil.copy(request.getfixturevalue("shared") / "data/tables/bfi.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    scope = {"__name__": "__main__"}
    for block in blocks(page):
        exec(compile(block, page, "exec"), scope)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_lists_every_option_with_its_default():
    table = REFERENCE.split("## Options of a run")[1].split("\n## ")[0]
    rows = dict(re.findall(r"^\| `(\w+)` \| ([^|]+) \|", table, re.MULTILINE))
    assert set(rows) == {spec.name for spec in fields(bfviz.Settings)}
    for spec in fields(bfviz.Settings):
        if spec.default not in (None, ()):
            assert rows[spec.name].startswith(f"`{spec.default!r}`".replace("'", '"')), spec.name
        assert all(f'`"{word}"`' in rows[spec.name] for word in spec.metadata["words"]), spec.name


def test_the_reference_lists_every_command_flag_and_public_name():
    assert [name for name in COMMANDS if f"`bfviz {name}" not in REFERENCE] == []
    assert [name for name in bfviz.__all__ if not re.search(rf"`(bfviz\.)?{name}\b", REFERENCE)] == []
    for name in COMMANDS.keys() - {"serve", "snp", "reproduce"}:  # These have pages of their own.
        import_module(f"bfviz.cli.{name}").add_arguments(parser := argparse.ArgumentParser(add_help=False))
        flags = re.findall(r"--([a-z-]+)", parser.format_usage())
        assert [flag for flag in flags if not re.search(f"`(--{flag}|{flag.replace('-', '_')})\\b", REFERENCE)] == []
