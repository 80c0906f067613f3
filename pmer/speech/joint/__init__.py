"""The default speech model: two classifiers, and inference over a whole set of clips."""
