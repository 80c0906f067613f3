from .clusters import Clusters as Clusters
from .jobs import cluster as cluster
from .jobs import train as train
from .model import SpeechModel as SpeechModel
from .model import load as load
