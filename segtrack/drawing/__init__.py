"""Overlays and plots. Everything here takes plain arrays and numbers, so any layer may call it."""
