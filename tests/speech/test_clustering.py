import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from pmer.errors import PmerError
from pmer.experiments.scoring.metrics import accuracy, matched_classes
from pmer.speech import clustering
from pmer.speech.emotion_space import train
from pmer.speech.joint import views
from pmer.speech.joint.inference import JointInference
from pmer.speech.settings import ClusterSettings, PldaSettings

NAMES, WIDTH = np.array(["angry", "happy", "neutral", "sad"]), 120
DEFAULT = ClusterSettings()
PLAIN = ClusterSettings(centre_speakers="never", find_voices=False, adaptation=0, refine=False)
EMOTIONS = np.linalg.qr(np.random.default_rng(0).normal(size=(WIDTH, 8))).Q.T
SYSTEMS = pytest.mark.parametrize(
    ("method", "settings"), [("shrinkage", DEFAULT), ("em", PLAIN), ("none", PLAIN)]
)


def cluster(space, vectors, speakers, settings, labels=None, **request):
    return clustering.cluster(
        space, vectors, speakers, settings, clustering.Request(**request), labels
    )


def speech(emotions, speakers, *, strength=5.0, voices=1.0, seed=1):
    """Vectors, emotions and speakers."""
    rng, emotions, speakers = np.random.default_rng(seed), np.array(emotions), np.array(speakers)
    vectors = strength * EMOTIONS[emotions] + rng.normal(size=(len(emotions), WIDTH))
    vectors += rng.normal(0, voices, (speakers.max() + 1, WIDTH))[speakers]
    return vectors.astype(np.float32), NAMES[emotions], speakers.astype(str)


def balanced(speakers, each, emotions=4, **options):
    clips = np.arange(speakers * each)
    return speech(clips % emotions, clips // each, **options)


def model(method="shrinkage", **options):
    return train(*balanced(20, 24, seed=0, **options), PldaSettings(method), summary_size=WIDTH)


@pytest.fixture(scope="module")
def space():
    return model()


def score(space, data, settings=DEFAULT, *, known=True):
    vectors, emotions, speakers = data
    found = cluster(space, vectors, speakers if known else None, settings, k=len(set(emotions)))
    return accuracy(emotions, found.labels)


def test_the_baseline_is_scipys_ward():
    vectors = balanced(4, 10)[0]
    found = cluster(model("none"), vectors, None, PLAIN, k=3)
    np.testing.assert_allclose(found.tree, hierarchy.linkage(vectors, "ward"), rtol=1e-6)
    assert found.hints.tolist() == [""] * 3


def test_voices_are_found_and_do_as_well_as_ids(space):
    vectors, emotions, speakers = data = balanced(6, 40)
    assert adjusted_rand_score(speakers, cluster(space, vectors, None, DEFAULT).voices) > 0.99
    some = np.where(speakers < "3", speakers, "")
    assert accuracy(emotions, cluster(space, vectors, some, DEFAULT, k=4).labels) > 0.97
    assert min(score(space, data), score(space, data, known=False)) > 0.97


def test_voices_are_found_by_a_model_trained_without_ids():
    space = train(*balanced(8, 40, seed=0)[:2], None, PldaSettings(), summary_size=WIDTH)
    assert score(space, balanced(6, 40), known=False) > 0.97
    assert model(voices=0).voice_space is None


def test_voices_are_found_under_emotions_that_outweigh_them(space):
    vectors, _, speakers = balanced(6, 40, strength=12, voices=0.5)
    assert adjusted_rand_score(speakers, cluster(space, vectors, None, DEFAULT).voices) > 0.95


def test_voices_that_keep_to_one_emotion_are_not_regressed_away(space):
    vectors, _, speakers = speech(np.arange(120) % 4, np.arange(120) % 4, strength=11, voices=0.5)
    assert adjusted_rand_score(speakers, cluster(space, vectors, None, DEFAULT).voices) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_voices_are_found_under_variation_that_training_lacked(space, seed):
    rng = np.random.default_rng(seed)
    vectors, _, speakers = balanced(8, 60, voices=0.6, seed=seed + 1)
    words = rng.normal(size=(480, 10)) @ rng.normal(0, 0.3, (10, WIDTH))
    found = cluster(space, np.float32(vectors + words), None, DEFAULT)
    assert adjusted_rand_score(speakers, found.voices) > 0.9


def many_speakers(count, each, seed, *, neutral=False):
    """Voices differ a little in every one of 400 columns, along only 12 directions."""
    rng, own = np.random.default_rng(seed), np.random.default_rng(99)
    of_voices, of_emotions = own.normal(0, 0.09, (12, 400)), own.normal(0, 0.4, (4, 400))
    speakers, clips = np.arange(count * each) // each, np.arange(count * each)
    emotions = np.full_like(clips, 2) if neutral else clips % 4
    vectors = rng.normal(size=(count, 12))[speakers] @ of_voices + of_emotions[emotions]
    vectors += rng.normal(size=vectors.shape)
    return (
        vectors.astype(np.float32),
        NAMES[emotions],
        np.char.add(f"{seed}-", speakers.astype(str)),
    )


def test_speakers_of_neutral_speech_teach_how_voices_differ():
    acted, calm = many_speakers(6, 40, 0), many_speakers(150, 12, 1, neutral=True)
    vectors, _, speakers = many_speakers(10, 12, 2)

    def agreement(*corpora):
        names = np.repeat(np.arange(len(corpora)), [len(each[0]) for each in corpora])
        data = map(np.concatenate, zip(*corpora, strict=True))
        space = train(*data, PldaSettings(), summary_size=400, corpora=names)
        return adjusted_rand_score(speakers, cluster(space, vectors, None, DEFAULT).voices)

    assert agreement(acted, calm) > max(0.8, agreement(acted) + 0.2)


def test_a_corpus_of_one_class_teaches_what_the_scores_should_not_follow():
    rng = np.random.default_rng(0)
    acted, (calm, *labels) = balanced(10, 24), speech([2] * 240, 10 + np.arange(240) // 24)
    lively = (EMOTIONS[0] + EMOTIONS[5]) * np.sqrt(0.5)  # partly like anger
    names, speakers = (np.concatenate(pair) for pair in zip(acted[1:], labels, strict=True))

    def following(liveliness):
        vectors = np.vstack([acted[0], calm + liveliness * rng.normal(size=(240, 1)) * lively])
        corpora = np.repeat(["acted", "natural"], 240)
        space = train(vectors, names, speakers, PldaSettings(), summary_size=WIDTH, corpora=corpora)
        return np.linalg.norm(space.scaling.apply(np.float32(lively[None])) @ space.relative)

    assert following(10) < 0.5 * following(0)


def test_one_speaker_is_one_voice(space):
    assert not cluster(space, balanced(1, 120)[0], None, DEFAULT).voices.any()


@pytest.mark.parametrize("each", [1, 2, 30], ids="{} clips".format)
def test_ids_do_no_harm_where_a_speaker_has_one_emotion(space, each):
    speakers = np.arange(240) // each
    data = speech(speakers % 4, speakers, strength=6, voices=0.6)
    assert score(space, data) > max(0.9, score(space, data, known=False) - 0.03)
    assert score(space, data, replace(DEFAULT, centre_speakers="always")) < 0.6


def test_a_large_cluster_is_not_split(space):
    emotions = np.random.default_rng(0).choice(4, 300, p=[0.1, 0.1, 0.7, 0.1])
    assert score(space, speech(emotions, np.arange(300) % 5, strength=4)) > 0.95


def test_adaptation_finds_cues_that_the_training_set_lacked(space):
    vectors, emotions, speakers = balanced(6, 60, strength=1.8)
    data = vectors + 4 * EMOTIONS[4:][np.arange(360) % 4], emotions, speakers
    assert score(space, data) > score(space, data, replace(DEFAULT, adaptation=0)) + 0.1


def test_classes_along_one_line_survive_adaptation():
    rng, levels = np.random.default_rng(0), np.arange(400) % 4
    first, second = (
        8 * np.outer(levels, EMOTIONS[0]) + rng.normal(size=(400, WIDTH)) for _ in "12"
    )
    space = train(first, NAMES[levels], None, PldaSettings(), summary_size=WIDTH)
    assert score(space, (second, NAMES[levels], None)) > 0.97


@pytest.mark.parametrize("shape", [(12, 30), (30, 5)], ids=["wide", "tall"])
def test_leave_one_out_predictions_match_refitting(shape):
    rng = np.random.default_rng(0)
    rows, targets = rng.normal(size=shape), rng.normal(size=(shape[0], 2))
    ridge = Ridge(0.35, fit_intercept=False)
    expected = [
        ridge.fit(rows[others], targets[others]).predict(rows[~others])[0]
        for others in ~np.eye(len(rows), dtype=bool)
    ]
    smoother = views.leave_one_out(rows @ rows.T, 0.35)
    np.testing.assert_allclose(smoother @ targets, expected, atol=1e-5)


@SYSTEMS
@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_the_number_of_clusters_is_estimated(method, settings, count):
    clear = {"strength": 9, "voices": 0}
    vectors = balanced(4, 48, count, **clear)[0]
    assert cluster(model(method, **clear), vectors, None, settings).labels.max() + 1 == count


def test_bounds_and_thresholds(space):
    vectors, _, speakers = balanced(4, 40)

    def count(**options):
        return len(cluster(space, vectors, speakers, DEFAULT, **options).hints)

    assert count(max_k=3) <= 3 and 12 <= count(min_k=12, max_k=14) <= 14 and count(min_k=11) >= 11
    tree = cluster(space, vectors, speakers, DEFAULT, threshold=0).tree
    np.testing.assert_array_equal(tree, cluster(space, vectors, speakers, DEFAULT, k=5).tree)
    for k in (2, 4, 5, 9):
        assert count(threshold=tree[-k:, 2][:2].mean()) == k
    assert count(threshold=0, max_k=7) == 7 and count(threshold=1e9, min_k=2) == 2


def test_confidence_typicality_and_hints_mean_something(space):
    vectors, emotions, speakers = balanced(8, 60, strength=2.3)
    found = cluster(space, vectors, speakers, DEFAULT, k=4)
    matched = matched_classes(emotions, found.labels)
    np.testing.assert_array_equal(found.hints[found.labels], matched)
    assert roc_auc_score(matched == emotions, found.confidence) > 0.75
    assert np.mean((matched == emotions)[np.argsort(found.typicality)[-100:]]) > 0.95


def test_a_folder_of_one_emotion_gets_its_hint(space):
    for number, name in enumerate(NAMES):
        vectors = speech([number] * 60, np.arange(60) % 10)[0]
        assert cluster(space, vectors, None, DEFAULT, k=1).hints.tolist() == [name]


@SYSTEMS
def test_the_order_of_the_clips_does_not_matter(method, settings):
    space, vectors = model(method), balanced(4, 30, strength=3)[0]
    order = np.random.default_rng(0).permutation(120)
    first, second = (
        cluster(space, rows, None, settings, k=4) for rows in (vectors, vectors[order])
    )
    assert adjusted_rand_score(first.labels[order], second.labels) == 1
    np.testing.assert_allclose(first.confidence[order], second.confidence, atol=0.01)


def test_copies_stay_together_and_do_not_spoil_the_voices(space):
    vectors, emotions, _ = balanced(4, 24)
    found = cluster(space, np.tile(vectors, (5, 1)), None, DEFAULT, k=4)
    labels = found.labels.reshape(5, -1)
    assert np.all(labels == labels[0]) and accuracy(emotions, labels[0]) > 0.95
    assert found.voices.max() == 3


@SYSTEMS
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [[0], [0, 1], [0] * 30, [0, 1, 2] * 10, range(9), range(40)])
def test_every_count_of_any_few_items(method, settings, rows):
    space, (vectors, _, speakers) = model(method), balanced(4, 10)
    vectors, speakers = vectors[list(rows)], speakers[list(rows)]
    for k in {None, 1, min(2, len(rows)), min(7, len(rows)), len(rows)}:
        for ids in (None, speakers):
            found = cluster(space, vectors, ids, settings, k=k)
            sizes = np.bincount(found.labels)
            assert len(sizes) == len(found.hints) == (k or len(sizes))
            assert sizes.min() > 0 and np.all(np.diff(sizes) <= 0)
            assert np.all((found.confidence >= 0) & (found.confidence <= 1))
            assert np.isfinite(found.typicality).all() and np.isfinite(found.points).all()
            assert len(rows) == 1 or hierarchy.is_valid_linkage(found.tree)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"k": 9}, "9 clusters of 8 items"),
        ({"k": 0}, "at least 1"),
        ({"k": 2, "max_k": 3}, "not both"),
        ({"min_k": 3, "max_k": 2}, "3, is above the most, 2"),
        ({"threshold": float("nan")}, "0 or more"),
    ],
)
def test_impossible_requests_are_refused(space, options, cause):
    with pytest.raises(PmerError, match=cause):
        cluster(space, balanced(1, 8)[0], None, DEFAULT, **options)


def test_vectors_of_another_width_are_refused(space):
    with pytest.raises(PmerError, match="have 3"):
        cluster(space, balanced(1, 8)[0][:, :3], None, DEFAULT)


def test_a_network_for_other_cues_is_refused(space):
    other = replace(space, network=replace(space.network, first=space.network.first[1:]))
    with pytest.raises(PmerError, match="train it again"):
        cluster(other, balanced(2, 8)[0], None, DEFAULT)


def test_neutral_speech_alone_is_one_cluster(space):
    vectors = speech([2] * 200, np.arange(200) % 8)[0]
    found = cluster(space, vectors, None, DEFAULT)
    assert np.mean(found.hints[found.labels] == "neutral") > 0.95


@pytest.mark.parametrize("held", [(0, 1), (2, 3), (0, 1, 3), (2,) * 12 + (0, 1, 3)], ids=str)
def test_a_set_gets_the_emotions_that_it_holds_and_no_others(space, held):
    vectors, emotions, _ = speech(np.resize(held, 240), np.arange(240) // 40)
    found = cluster(space, vectors, None, DEFAULT)
    assert set(found.hints) == set(emotions)
    assert np.mean(found.hints[found.labels] == emotions) > 0.95


def test_a_clip_alone_does_not_lean_to_neutral(space):
    vectors, emotions, _ = balanced(100, 4, strength=4)
    alone = np.concatenate([cluster(space, each[None], None, DEFAULT).hints for each in vectors])
    plain = NAMES[space.project(vectors).argmax(axis=1)]
    assert np.mean(alone == emotions) > np.mean(plain == emotions) - 0.05


def test_confidence_is_near_the_accuracy():
    space, shares = model(strength=2.3), []
    for seed in range(1, 6):
        vectors, emotions, _ = balanced(8, 50, strength=2.3, seed=seed)
        found = cluster(space, vectors, None, DEFAULT)
        shares.append([np.mean(found.hints[found.labels] == emotions), found.confidence.mean()])
    right, confidence = np.mean(shares, axis=0)
    assert 0.5 < right < 0.97 and -0.1 < confidence - right < 0.05


@pytest.mark.parametrize("k", [None, 3, 4, 6])
def test_labels_are_never_overruled(space, k):
    vectors = balanced(4, 30)[0]
    labels = {0: "sad", 1: "sad", 2: "odd", 3: "Angry"}
    found = cluster(space, vectors, None, DEFAULT, labels, k=k)
    assert found.hints[found.labels[:4]].tolist() == [*labels.values()]
    assert len(found.hints) == (k or len(found.hints))
    with pytest.raises(PmerError, match="name 3 emotions"):
        cluster(space, vectors, None, DEFAULT, labels, k=2)


@pytest.mark.parametrize("block", [1000, 100])
def test_new_words_take_over_their_groups(space, monkeypatch, block):
    monkeypatch.setattr("pmer.speech.joint.inference.BLOCK", block)
    vectors, emotions, _ = balanced(6, 40)
    words = np.char.add("my ", emotions)
    found = JointInference(space, vectors, None, DEFAULT).posterior(
        {row: words[row] for row in range(0, 240, 11)}
    )
    assert np.mean(np.array(found.names)[found.beliefs.argmax(1)] == words) > 0.95


def test_labels_teach_a_cue_that_the_model_lacks(space):
    rng = np.random.default_rng(0)
    vectors, emotions, _ = balanced(6, 40)
    mocking = (emotions == "happy") & (rng.random(240) < 0.5)
    words = np.where(mocking, "mocking", emotions)
    inference = JointInference(
        space, vectors + 7 * np.outer(mocking, EMOTIONS[7]).astype("f4"), None, DEFAULT
    )
    found = inference.posterior({row: words[row] for row in rng.permutation(240)[:50].tolist()})
    named = np.array(found.names)[found.beliefs.argmax(1)]
    assert np.mean((named == words)[emotions == "happy"]) > 0.8


def test_suggestions_are_distinct_unlabelled_and_cover_the_emotions(space):
    vectors, emotions, _ = balanced(4, 30, strength=3)
    inference, allowed = (
        JointInference(space, np.tile(vectors, (2, 1)), None, DEFAULT),
        np.arange(240) > 9,
    )
    chosen = inference.next_to_label({10: "sad"}, 20, allowed)
    assert len(set(chosen % 120) - {10}) == 20 and allowed[chosen].all()
    assert set(emotions[inference.next_to_label({}, 10, allowed) % 120]) == set(NAMES)
    assert len(inference.next_to_label({}, 500, allowed)) == 120


@pytest.mark.parametrize("seed", range(6))
def test_the_first_suggestions_ask_about_every_group_that_is_found(space, seed):
    inference = JointInference(space, balanced(4, 30, strength=3, seed=seed)[0], None, DEFAULT)
    groups = inference.posterior().beliefs.argmax(axis=1)
    assert set(groups[inference.next_to_label({}, 4, np.ones(120, bool))]) == set(groups)


@pytest.mark.parametrize("known", [False, True])
def test_a_large_set_is_never_held_whole(monkeypatch, known):
    def widened(data):
        return np.tile(data[0], 10), *data[1:]

    monkeypatch.setattr("pmer.speech.joint.inference.BLOCK", 300)
    space = train(*widened(balanced(20, 24, seed=0)), PldaSettings(), summary_size=10 * WIDTH)
    data = widened(balanced(8, 750))
    tracemalloc.start()
    try:
        assert score(space, data, known=known) > 0.97
        assert tracemalloc.get_traced_memory()[1] < 0.5 * data[0].nbytes
    finally:
        tracemalloc.stop()


def test_the_voice_print_of_a_wide_vector_is_found_wherever_it_lies():
    rng = np.random.default_rng(0)
    speakers, classes = np.repeat(np.arange(8), 30), np.arange(240) % 3
    vectors = rng.normal(size=(240, 400))
    vectors[:, :40] += 2 * rng.normal(size=(8, 40))[speakers]
    vectors[:, 40:60] += rng.normal(size=(3, 20))[classes]
    labels = classes.astype(str), speakers.astype(str)
    space = train(vectors, *labels, PldaSettings(), summary_size=400)
    assert set(range(40)) <= set(space.voice_space.columns)


@pytest.mark.filterwarnings("error")
def test_an_id_for_each_training_clip_is_as_good_as_none():
    vectors, emotions, _ = balanced(8, 40, seed=0)
    own, none = (
        train(vectors, emotions, ids, PldaSettings(), summary_size=WIDTH).voice_space
        for ids in (np.arange(len(vectors)).astype(str), None)
    )
    np.testing.assert_array_equal(own.transform, none.transform)
