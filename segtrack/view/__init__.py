"""The local page of `segtrack view`: a thin layer over the library, for one file."""
