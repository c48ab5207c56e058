"""Lends an environment, with its step budget, to a training loop that the user wrote."""
