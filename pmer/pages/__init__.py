"""Pages to look at and listen to, and the server of those that take judgements."""
