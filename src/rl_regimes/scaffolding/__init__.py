"""Starter files: a new plugin for `new-plugin`, and a new submission for `init` and `import`."""
