#!/usr/bin/env bash
# Run every recipe whose corpus is whole under $PMER_DATA, and rewrite its RESULTS.md.
# Options go to each run.sh.
set -eo pipefail
cd "$(dirname "$0")/.."
: "${PMER_DATA:?must name the folder that holds the corpora}"
pmer=${PMER:-.venv/bin/pmer}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
summary=()

for script in recipes/*/run.sh; do
  recipe=$(basename "$(dirname "$script")")
  [[ $recipe == custom_* || $recipe == synthetic_* || $recipe == unmet_speech ]] && continue
  if ! why=$("$pmer" prepare "$recipe" --complete "$scratch/$recipe.h5" 2>&1); then
    summary+=("skipped $recipe: ${why#Error: }")
    continue
  fi
  configs=(paper default) results=()
  grep -q speech_stages "$script" && configs+=(baseline)
  for config in "${configs[@]}"; do
    "$script" --config "$config" "$@" || (($? == 3))
    results+=("exp/$recipe/$config/results.json")
  done
  "$pmer" report "${results[@]}" "recipes/$recipe/RESULTS.md" --force
  [[ $recipe != emodb ]] || cp exp/emodb/default/report/dendrogram.png docs/
  summary+=("ran $recipe: recipes/$recipe/RESULTS.md")
done
printf '%s\n' "" "${summary[@]}"
