#!/usr/bin/env bash
# RAVDESS (English): train on two of three folds of actors, and cluster the third.
# shellcheck source=recipes/steps.sh
source "$(dirname "$0")/../steps.sh"
run_recipe ravdess speech_stages "$@"
