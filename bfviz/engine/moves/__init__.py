"""The graphs of each model, and the moves between them."""
