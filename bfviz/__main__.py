"""`python -m bfviz` is the `bfviz` command."""

from bfviz.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
