#!/usr/bin/env bash
# Mehrabani et al.'s negative result: train on THU (Mandarin), and cluster LDC (English).
# --corpus names each folder in turn, or one that holds thu/ and ldc/.
# shellcheck source=recipes/steps.sh
source "$(dirname "$0")/../steps.sh"
run_recipe thu_ldc speech_stages "$@"
