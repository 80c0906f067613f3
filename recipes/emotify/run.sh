#!/usr/bin/env bash
# Emotify: predict rock, electronic and pop, each from the other genres and other artists.
# shellcheck source=recipes/steps.sh
source "$(dirname "$0")/../steps.sh"
run_recipe emotify music_stages "$@"
