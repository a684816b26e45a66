"""What the data say about a set of variables."""
