"""Reads a submission's manifest, tables and runs into a `Submission`."""
