"""Building the speech starters and the inference network, and measuring them on unmet speech."""
