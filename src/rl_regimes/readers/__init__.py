"""Reads files into validated models. Reading never imports or runs anything that a file names."""
