"""Choosing a prior and its scale: what they imply, and how much a result depends on them."""
