#!/usr/bin/env bash
# German to English: train on EMO-DB, and cluster all of RAVDESS.
# --corpus names each folder in turn, or one that holds emodb/ and ravdess/.
# shellcheck source=recipes/steps.sh
source "$(dirname "$0")/../steps.sh"
run_recipe emodb_ravdess speech_stages "$@"
