#!/usr/bin/env bash
# The music stages on the synthetic corpus that `pmer synthesise` generates.
# shellcheck source=recipes/steps.sh
source "$(dirname "$0")/../steps.sh"
run_recipe synthetic_music music_stages "$@"
