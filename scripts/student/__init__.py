"""Fitting the student to Whisper's states, on speech without labels."""
