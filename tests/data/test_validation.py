import numpy as np
import soundfile

from tests.support import pmer, write, write_audio


def test_copies_overlaps_and_noise_are_reported_with_each_tables_faults(here, real_data):
    clips = [soundfile.read(p)[0] for p in sorted((real_data / "emodb/wav").glob("03a0*"))[:5]]
    for name, clip in zip("abcde", clips, strict=True):
        write_audio(f"{name}.wav", clip)
    write_audio("a2.mp3", clips[0][800:] / 2)
    write_audio("dead.wav", np.random.default_rng(0).integers(-1, 2, 32000).astype("i2"))
    write("one.csv", "path,emotion,start,end\na.wav,anger\nb.wav,sad,0,1\nb.wav,sad,0.7,1.5\n")
    write("two.csv", "path,emotion\na2.mp3,angry\nc.wav,sad\ndead.wav,sad\n")
    write("bad.csv", "path,start,ende\nd.wav,0,1\n")
    said = pmer("validate", "one.csv", "two.csv", "bad.csv", status=1).stdout.splitlines()
    assert "ende may be part of a span" in said[0]
    assert said[1:] == [
        "two.csv/dead: no speech: it is silence",
        "the emotions anger and angry may be one, but count as two",
        "one.csv/b#2 overlaps one.csv/b#1",
        "two.csv/a2 is a duplicate of one.csv/a",
    ]
    assert "4 recordings, 0 problems" in pmer("validate", *(f"{n}.wav" for n in "bcde")).stderr


def test_songs_need_not_be_speech_and_their_ratings_are_checked(here, real_data):
    songs = [real_data / f"deam/MEMD_audio/{number}.mp3" for number in (2, 3)]
    pmer("validate", *songs)
    write("r.csv", "who,song,valence,arousal\np1,2,1,1\np2,2,9,9\n")
    said = pmer("validate", *songs, "--ratings", "r.csv", "--scale", 1, 9, status=1).stdout
    assert "who tells apart" in said
