"""A run in progress, its estimates and diagnostics, and saved runs."""
