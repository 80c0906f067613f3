"""Personalised music emotion prediction and speech emotion clustering."""

__version__ = "0.1.0"
