"""The static site: plain HTML that can be read without JavaScript, and loads nothing from other hosts."""
