"""What the commands return and print as JSON."""
