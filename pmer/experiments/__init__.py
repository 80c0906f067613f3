"""Corpora, protocols, the numbered stages and their scores."""
