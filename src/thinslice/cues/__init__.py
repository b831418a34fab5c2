"""Measure cues from what two people do: their turns, their voices and their movement."""
