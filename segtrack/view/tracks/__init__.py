"""The parts of the viewer's tracking job: its work, its edits, and tracking again from a frame."""
