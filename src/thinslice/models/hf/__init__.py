"""Local transformers models."""
