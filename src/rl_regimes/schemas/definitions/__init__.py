"""The things that the protocol and plugins define: regimes, suites, metrics, capacity and evidence levels."""
