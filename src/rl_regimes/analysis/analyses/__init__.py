"""The analyses of `regimes analyze`."""
