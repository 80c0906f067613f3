from .clusters import Clusters as Clusters
from .jobs import SpeechModel as SpeechModel
from .jobs import cluster as cluster
from .jobs import load as load
from .jobs import train as train
