#!/usr/bin/env bash
# DEAM: adapt to each prolific listener four ratings at a time, then group the listeners.
# shellcheck source=recipes/steps.sh
source "$(dirname "$0")/../steps.sh"
run_recipe deam music_stages "$@"
