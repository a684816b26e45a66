"""Counterparts of the tables and figures in Joshi (2010). docs/dissertation.md discusses them."""
