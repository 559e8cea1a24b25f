"""One object's pixels: cut out of a picture, and carried from frame to frame."""
