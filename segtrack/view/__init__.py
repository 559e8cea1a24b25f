"""The local page of `segtrack view`, for one file.

The server owns the work. A page only sends edits and shows the state that it gets back, so a
reload, a second tab and a download all see the same thing.
"""
