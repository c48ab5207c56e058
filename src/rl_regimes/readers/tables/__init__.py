"""Reads score tables from CSV files, workbooks and arrays."""
