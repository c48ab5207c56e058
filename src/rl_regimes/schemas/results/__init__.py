"""The results that the public functions return, and that the commands print as JSON."""
