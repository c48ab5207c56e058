"""Statistics and rankings, as pure functions that read no files and use no plugins' hooks."""
