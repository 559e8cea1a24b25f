"""Fitting the models of `segtrack.detect`."""
