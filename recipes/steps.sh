# shellcheck shell=bash
# The stages that all recipes share. A run.sh sources this file and calls run_recipe.

set -eo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

speech_stages() {
  stage 0 prepare "$recipe" "${corpus[@]}" "$dir/data.h5"
  stage 1 extract-features "$dir"/{data,feats}.h5
  stage 2 train-ubm "$dir"/{data,feats,ubm}.h5
  stage 5 extract-supervectors "$dir"/{data,feats,ubm,vectors}.h5
  stage 5 train-plda "$dir"/{vectors,plda}.h5
  stage 6 cluster "$dir"/{vectors,plda,clusters}.h5
  stage 7 score "$dir"/{data,feats,vectors,clusters}.h5 "$dir/results.json" "${scoring[@]}"
}

music_stages() {
  stage 0 prepare "$recipe" "${corpus[@]}" "$dir/data.h5"
  stage 1 extract-features "$dir"/{data,feats}.h5
  stage 2 train-ubm "$dir"/{data,feats,ubm}.h5
  stage 3 train-aeg "$dir"/{data,feats,ubm,aeg}.h5
  stage 4 adapt "$dir"/{data,feats,aeg,adapted}.h5
  stage 5 extract-supervectors "$dir"/{data,feats,aeg,vectors}.h5
  stage 5 train-plda "$dir"/{vectors,plda}.h5
  stage 6 cluster "$dir"/{vectors,plda,clusters}.h5
  stage 7 score "$dir"/{data,feats,adapted,vectors,plda,clusters}.h5 "$dir/results.json" \
    "${scoring[@]}"
}

usage() {
  cat <<EOF
Usage: recipes/$recipe/run.sh [OPTIONS]

  --corpus DIR        the corpus; repeat it for several  [default: in \$PMER_DATA, or downloaded]
  --audio DIR         the songs' audio, where it lies apart from the ratings
  --scale LOW HIGH    the ends of the rating scale
  --config NAME|FILE  default, paper, baseline, encoder, or a TOML file
  --set KEY=VALUE     override one setting, into a folder of its own
  --stage N           start at this stage, from 0
  --stop-stage N      stop after this stage, up to 7
  --seeds N           run with N seeds, and give the spread
  --nj N              number of workers
  --scheduler WHERE   a Dask scheduler's address, slurm or sge
  --exp DIR           where experiments go  [default: exp]
  --allow-commands    run the commands in a wav.scp
  --allow-overlap     score a test set that overlaps the training set
EOF
}

misuse() {
  echo "Error: $1; see --help" >&2
  exit 2
}

parse_options() {
  first=0 last=7 seeds=1 config=default variant="" exp=$root/exp
  corpus=() shared=() scoring=()
  while (($#)); do
    case $1 in
      -h | --help) usage; exit ;;
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}"; continue ;;
      --allow-commands) corpus+=("$1"); shift; continue ;;
      --allow-overlap) scoring+=("$1"); shift; continue ;;
      --scale) (($# > 2)) || misuse "--scale needs LOW and HIGH"; corpus+=("${@:1:3}"); shift ;;
      --stage | --stop-stage) [[ $2 =~ ^[0-7]$ ]] || misuse "$1 needs a number from 0 to 7" ;;
      --seeds | --nj) [[ $2 =~ ^[1-9][0-9]*$ ]] || misuse "$1 needs a number from 1" ;;
      --corpus | --audio | --config | --set | --scheduler | --exp)
        [[ -n $2 ]] || misuse "$1 needs a value" ;;
      *) misuse "no such option: $1" ;;
    esac
    case $1 in
      --corpus) corpus+=("$2") ;;
      --audio) corpus+=("$1" "$2") ;;
      --config) config=$2 ;;
      --set) shared+=("$1" "$2"); variant+="+${2//[^A-Za-z0-9_.=,-]/_}" ;;
      --stage) first=$2 ;;
      --stop-stage) last=$2 ;;
      --seeds) seeds=$2 ;;
      --nj | --scheduler) shared+=("$1" "$2") ;;
      --exp) exp=$2 ;;
    esac
    shift 2
  done
  ((first <= last)) || misuse "--stage is after --stop-stage"
}

find_pmer() {
  pmer=${PMER:-$root/.venv/bin/pmer}
  [[ -x $pmer ]] || pmer=$(command -v pmer) || misuse "pmer is not installed: run make setup"
}

# Status 3 means that some files were skipped: go on, and end with that status.
stage() {
  ((first <= $1 && $1 <= last)) || return 0
  echo "Stage $1: $2" >&2
  "$pmer" "${@:2}" --config "$config" "${shared[@]}" "${seeding[@]}" || {
    status=$?
    ((status == 3)) || exit "$status"
  }
}

# Offer another run's archives. Each stage checks its own, and replaces it without touching theirs.
borrow_from() {
  local archive
  for archive in "$1"/*.h5; do
    if [[ -e $archive && ! -e $dir/${archive##*/} ]]; then
      mkdir -p "$dir"
      ln "$archive" "$dir" 2>/dev/null || cp "$archive" "$dir"
    fi
  done
}

run_recipe() {
  recipe=$1
  local stages=$2 base main seed repeats=()
  parse_options "${@:3}"
  find_pmer
  base=$exp/$recipe/$(basename "$config" .toml)
  main=$base$variant status=0
  for ((seed = seeds - 1; seed > 0; seed--)); do
    dir=$main/seed$seed seeding=(--seed "$seed")
    borrow_from "$main"
    borrow_from "$main/seed$((seed + 1))"
    "$stages" >/dev/null
    repeats=(--repeat "$dir/results.json" "${repeats[@]}")
  done
  dir=$main seeding=() scoring+=("${repeats[@]}")
  borrow_from "$base"
  borrow_from "$main/seed1"
  "$stages"
  if ((last == 7)); then
    "$pmer" report "$dir/results.json" "$dir/report.html"
    "$pmer" report "$dir/results.json" "$dir/RESULTS.md"
    echo "Open $dir/report.html" >&2
  fi
  return "$status"
}
