#!/usr/bin/env bash
# Mehrabani et al., table 2: a UBM on TIMIT and EMO-DB, PLDA-3C, and LDC Emotional Prosody.
# --corpus names each folder in turn, or one that holds emodb/, ldc/ and timit/.
# shellcheck source=recipes/steps.sh
source "$(dirname "$0")/../steps.sh"
run_recipe emodb_ldc speech_stages "$@"
