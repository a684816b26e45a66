"""The dashboard: one store, and views that read and write it. Importing this package imports nothing else."""
