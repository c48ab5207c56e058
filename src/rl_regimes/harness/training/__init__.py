"""The training loop of one cohort, with its evaluations and checkpoints."""
