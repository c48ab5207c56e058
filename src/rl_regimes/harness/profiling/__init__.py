"""Short timed runs, for `regimes bench` and for the estimates of `--dry-run`."""
