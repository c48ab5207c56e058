"""Regimes, suites, metrics and capacity: what the protocol and plugins define."""
