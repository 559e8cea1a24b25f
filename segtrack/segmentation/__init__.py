"""Images to regions: features, the mean shift filter, plain regions, the hierarchy, the result."""
