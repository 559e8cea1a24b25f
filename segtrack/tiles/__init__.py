"""Images larger than memory, on Dask: tiles with halos, joined across their seams."""
