"""One module a corpus: its layout and quirks, nothing else."""
