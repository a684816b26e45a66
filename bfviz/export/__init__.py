"""A result as files and text for other people and programs."""
