#!/usr/bin/env bash
# AMG1608, from its MATLAB file, under the protocol of the deam recipe.
# shellcheck source=recipes/steps.sh
source "$(dirname "$0")/../steps.sh"
run_recipe amg1608 music_stages "$@"
