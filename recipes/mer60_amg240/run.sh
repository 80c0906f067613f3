#!/usr/bin/env bash
# Chen et al., figure 2: a background on MER60, adapted to each listener of AMG240.
# --corpus names each folder in turn, or one that holds mer60/ and amg240/.
# shellcheck source=recipes/steps.sh
source "$(dirname "$0")/../steps.sh"
run_recipe mer60_amg240 music_stages "$@"
