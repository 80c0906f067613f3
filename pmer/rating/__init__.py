"""The local page on which a listener rates songs."""
