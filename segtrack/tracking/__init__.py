"""Objects through frames: appearance cues, motion, the tracker, and several targets at once."""
