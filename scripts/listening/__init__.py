"""Fitting and measuring the networks that detect speech and tell voices apart."""
