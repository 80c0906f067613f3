"""Metrics, trials and the tables of results."""
