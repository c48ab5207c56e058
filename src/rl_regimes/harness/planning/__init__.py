"""Turns a study into cohorts, and checks them against the output folder and the machine."""
