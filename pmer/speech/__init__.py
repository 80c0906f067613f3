"""Grouping speech by emotion."""

from pmer.speech.clusters import Clusters
from pmer.speech.jobs import SpeechModel, cluster, load, train

__all__ = ["Clusters", "SpeechModel", "cluster", "load", "train"]
