"""Directed networks, scored family by family. docs/directed.md describes the score and the sampler."""
