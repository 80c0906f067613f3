#!/usr/bin/env bash
# Mehrabani et al., table 1: THU Emotional, 20 training and 10 test speakers.
# shellcheck source=recipes/steps.sh
source "$(dirname "$0")/../steps.sh"
run_recipe thu speech_stages "$@"
