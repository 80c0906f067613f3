"""PLDA and the clustering of utterances by emotion."""
