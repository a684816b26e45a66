"""Chains, their schedule and their estimates."""
