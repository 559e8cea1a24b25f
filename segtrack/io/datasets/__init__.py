"""Tracks in the formats of labelling tools, trainers and challenges."""
