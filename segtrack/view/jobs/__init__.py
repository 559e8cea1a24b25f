"""What can be done in the viewer: a module for each of the page's tabs."""
