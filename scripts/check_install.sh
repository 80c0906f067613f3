#!/usr/bin/env bash
# Install a wheel, and then the last commit by git, and use each from outside the checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export HF_HOME=${HF_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/huggingface}  # the encoder is fetched once
export XDG_CACHE_HOME=$scratch/cache

use_it() {
  local speech=synthetic_speech music=synthetic_music
  pmer synthesise .
  pmer speech cluster $speech --model light -o clusters.csv --report clusters.html
  pmer speech predict $speech --model general -o emotions.csv --textgrid grids
  pmer speech train $speech/manifest.csv -o speech.h5 --config paper
  pmer music predict $music/audio -o moods.csv --report moods.html
  pmer music adapt $music/ratings.csv $music/audio -o mine.h5
  pmer music playlist $music/audio --model mine.h5 --listener listener000 --mood calm -o calm.m3u
  python -c "
from importlib.resources import files
assert files('pmer').joinpath('pages/static/player.js').is_file()"
}

"$root/.venv/bin/python" -m venv venv
PATH=$scratch/venv/bin:$PATH
pip wheel --quiet --no-deps --wheel-dir dist "$root"
pip install --quiet dist/pmer-*.whl
use_it
pip install --quiet --force-reinstall --no-deps "git+file://$root"
use_it
echo "Both installations work."
