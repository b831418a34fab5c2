"""Models behind an API, each through its provider's own SDK."""
