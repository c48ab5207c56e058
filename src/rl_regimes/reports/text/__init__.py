"""Results as plain text or Markdown."""
