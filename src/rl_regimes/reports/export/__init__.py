"""Results as files for other tools: CSV, LaTeX and video."""
