"""Records, errors and the few services that every layer shares."""

VERSION = "0.1.0"
