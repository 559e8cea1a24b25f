"""Files: images, rasters, video and tables. This is the only package that knows a file format."""
