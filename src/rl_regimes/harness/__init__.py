"""Trains and evaluates agents. The harness, never the agent, owns the environment and counts the step budget."""
