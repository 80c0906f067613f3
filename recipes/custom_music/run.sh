#!/usr/bin/env bash
# Your own ratings: --corpus names a folder with ratings.csv and audio/ or songs.csv.
# Or: --corpus RATINGS.csv --corpus SONGS. Give --scale LOW HIGH unless the file states its scale.
# shellcheck source=recipes/steps.sh
source "$(dirname "$0")/../steps.sh"
run_recipe custom_music music_stages "$@"
