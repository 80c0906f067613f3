#!/usr/bin/env bash
# Your own speech: --corpus names a CSV with path, speaker and emotion, or a Kaldi directory.
# One corpus is split into folds of speakers. Of several, the last is the test set.
# shellcheck source=recipes/steps.sh
source "$(dirname "$0")/../steps.sh"
run_recipe custom_speech speech_stages "$@"
