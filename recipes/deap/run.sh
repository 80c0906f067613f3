#!/usr/bin/env bash
# Chen et al., figure 3: a background on DEAP120, adapted to each listener of DEAP40.
# shellcheck source=recipes/steps.sh
source "$(dirname "$0")/../steps.sh"
run_recipe deap music_stages "$@"
