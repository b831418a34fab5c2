"""What a table of cues shows: a model of the label, the lens, and the thin-slice curve."""
