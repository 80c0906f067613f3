"""Refit the inference network and both speech starters: python -m scripts.speech_starters

Needs torch, and the corpora of docs/starter-models.md under $PMER_DATA.
"""

from dataclasses import replace

import numpy as np

from pmer import starter
from pmer.config import load_settings
from pmer.parallel import Workers
from pmer.speech.joint.network import SHIPPED, shipped_network
from pmer.speech.model import SpeechModel
from scripts.speech_starters import corpora
from scripts.speech_starters.training_speech import training_clips

np.savez(SHIPPED, **vars(corpora.network()))
shipped_network.cache_clear()
for name, config in corpora.CONFIGS.items():
    model = SpeechModel.fit(training_clips(), load_settings(config), Workers())
    replace(model, takes_speech_only=True).save(starter.locate("speech", name), force=True)
