"""Carries out a planned study in worker processes or on Slurm, and reports its progress."""
