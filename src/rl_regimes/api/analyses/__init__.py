"""Chooses the entries and the tasks that an analysis is about."""
