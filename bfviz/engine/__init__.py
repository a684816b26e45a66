"""Samplers and scores on bare arrays. Nothing here knows of names, files or pages."""
