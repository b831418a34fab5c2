"""Timed annotations and transcripts, in the formats that labs keep them in."""
