"""The dissertation's sampler, to the letter."""
