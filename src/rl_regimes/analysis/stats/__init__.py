"""Aggregate metrics, the bootstrap and rank statistics."""
