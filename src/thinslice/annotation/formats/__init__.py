"""A reader for each annotation format. `annotation/reading.py` has the table of them."""

MAX_BYTES = 64 * 2**20
"""The most that an annotation file may hold, on disk or unpacked."""

SPEECH = "speech"
"""The tier of an utterance whose speaker the file does not name."""
