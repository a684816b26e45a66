"""The life of the dashboard's runs and jobs, and the library of runs on disk. Nothing here imports Panel."""
