"""Fitting the networks that cut objects out, and follow their masks."""
