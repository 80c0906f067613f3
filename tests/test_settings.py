import pytest

from pmer.config import CONFIGS, Settings, load_settings
from pmer.errors import PmerError
from tests.support import pmer, write


def test_precedence_is_defaults_then_config_then_command_line(tmp_path):
    path = write(tmp_path / "mine.toml", 'base = "paper"\n[ubm]\ncomponents = 8\niterations = 3\n')
    settings = load_settings(path).overridden(["ubm.iterations=2", "cluster.linkage=average"])
    assert (settings.name, settings.ubm.components, settings.ubm.iterations) == ("mine", 8, 2)
    assert settings.ubm.neutral_only and settings.cluster.linkage == "average"
    assert settings.splits == Settings().splits


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("ubm.component=3", r"unknown setting ubm\.component; did you mean ubm\.components"),
        ("ubm.components=1.5", "whole number"),
        ("ubm.components=true", "whole number"),
        ("curves.step=0", "above 0"),
        ("cluster.linkage=single", "one of ward, average, complete"),
        ("ubm", "section.key=value"),
    ],
)
def test_bad_settings_are_named(change, message):
    with pytest.raises(PmerError, match=message):
        Settings().overridden([change])


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*.toml")), ids=lambda path: path.stem)
def test_named_configs_survive_being_recorded_and_printed(path, tmp_path):
    settings = load_settings(path.stem)
    assert Settings(path.stem).changed(settings.flat()) == settings
    printed = write(tmp_path / path.name, pmer("settings", "--config", path.stem).stdout)
    assert load_settings(printed) == settings


def test_recorded_settings_outlive_removed_and_added_ones():
    settings = Settings.recorded("mine", {"ubm.components": 3, "splits.long_gone": 1})
    assert settings.ubm.components == 3
    assert settings.music_features.version == settings.speech_features.version == 1
