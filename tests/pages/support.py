"""What the tests of the pages share."""

from pathlib import Path

import numpy as np

from pmer.data.sources import read_recordings
from pmer.pages.server import create_app
from pmer.pages.store import RatingFile
from pmer.pages.study import StudySession
from pmer.parallel import Workers
from tests.support import write_audio


class Page:
    """Talks to a session as its page does."""

    def __init__(self, session):
        self.client = create_app(session, "secret").test_client()
        self.state = self.client.get("/secret/state").json["state"]

    def send(self, action, **body):
        body["version"] = self.state["version"]
        response = self.client.post(f"/secret/{action}", json=body)
        self.state = response.json.get("state", self.state)
        return response

    def post(self, action, **body):
        response = self.send(action, **body)
        assert response.status_code == 200, response.json
        return response.json["message"]

    def rate(self, valence=0.5, arousal=-0.25, item=None):
        current = self.state["current"]
        item = current["key"] if item is None else item
        self.post("rate", item=item, valence=valence, arousal=arousal)
        return current


def tone(seconds, hertz=440):
    return 0.3 * np.sin(2 * np.pi * hertz * np.arange(round(16000 * seconds)) / 16000)


def write_tones(count, seconds=0.2):
    for number in range(count):
        write_audio(f"tones/t{number:02}.wav", tone(seconds, 200 + 20 * number))


def study(file="study.csv", listener="p1", seed=None, repeats=None):
    store = RatingFile(Path(file), None, True)
    return StudySession(read_recordings("tones"), store, listener, seed, repeats, Workers(1))
