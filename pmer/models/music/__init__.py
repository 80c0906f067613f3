"""From a song to a distribution of valence and arousal, and its adaptation to a listener."""
