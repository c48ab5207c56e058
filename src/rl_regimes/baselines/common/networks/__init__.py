"""The baselines' network layers, and fast ways to compute them."""
