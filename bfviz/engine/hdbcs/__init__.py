"""HdBCS: a search for sparse Gaussian networks among thousands of variables."""
