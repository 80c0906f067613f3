#!/usr/bin/env bash
# Soundtracks: predict the mean ratings of unseen albums from their audio (--audio DIR).
# shellcheck source=recipes/steps.sh
source "$(dirname "$0")/../steps.sh"
run_recipe soundtracks music_stages "$@"
