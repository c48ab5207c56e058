"""Renders results as text, Markdown, CSV, LaTeX, figures, videos and a static site."""
