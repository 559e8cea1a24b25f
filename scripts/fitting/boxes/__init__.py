"""Fitting the network that corrects a tracked box."""
