#!/usr/bin/env bash
# EMO-DB (German): train on two of three folds of speakers, and cluster the third.
# shellcheck source=recipes/steps.sh
source "$(dirname "$0")/../steps.sh"
run_recipe emodb speech_stages "$@"
