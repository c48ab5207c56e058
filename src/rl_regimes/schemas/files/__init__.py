"""The files that users write and that the harness stores."""
