"""Every figure in docs/benchmarks.md. Run `python -m benchmarks` on an idle machine, or name the ones to run."""
