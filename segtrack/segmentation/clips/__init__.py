"""Segmenting a clip, so that its regions and their labels last from frame to frame."""
