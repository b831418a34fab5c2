"""Exact frames and sound. Frame indices become seconds here and nowhere else."""
