#!/usr/bin/env bash
# Leave each speech corpus out of all fitting, and give it as a plain folder with nothing known.
# It needs the corpora under $PMER_DATA, and rewrites the tables of docs/results-unmet-speech.md.
set -eo pipefail
cd "$(dirname "$0")/../.."
python=.venv/bin/python
[[ -x $python ]] || python=python3
exec "$python" -m scripts.speech_starters.unmet "$@"
