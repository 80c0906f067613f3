#!/usr/bin/env bash
# German to Polish: train on EMO-DB, and cluster all of nEMO.
# --corpus names each folder in turn, or one that holds emodb/ and nemo/.
# shellcheck source=recipes/steps.sh
source "$(dirname "$0")/../steps.sh"
run_recipe emodb_nemo speech_stages "$@"
