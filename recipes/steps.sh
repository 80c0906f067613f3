# shellcheck shell=bash
# The stages that all recipes share. A run.sh sources this file and calls run_recipe.

set -eo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

speech_stages() {
  stage 0 prepare "$recipe" "${corpus[@]}" "${guard[@]}" "$dir/data.h5"
  stage 1 extract-features "$dir"/{data,feats}.h5
  stage 2 train-ubm "$dir"/{data,feats,ubm}.h5
  stage 5 extract-supervectors "$dir"/{data,feats,ubm,vectors}.h5
  stage 5 train-plda "$dir"/{vectors,plda}.h5
  stage 6 cluster "$dir"/{vectors,plda,clusters}.h5
  stage 7 score "$dir"/{data,feats,vectors,clusters}.h5 "$dir/results.json" "${scoring[@]}"
}

music_stages() {
  stage 0 prepare "$recipe" "${corpus[@]}" "${guard[@]}" "$dir/data.h5"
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
  --against NAME|FILE compare with another config, which is run too, or with a results.json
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

absolute() {
  [[ -e $1 ]] || misuse "there is no file or folder $1"
  realpath -- "$1"
}

parse_options() {
  first=0 last=7 seeds=1 config=default variant="" against="" sources="" exp=$root/exp
  corpus=() changes=() shared=() scoring=() guard=(--refuse-overlap)
  while (($#)); do
    case $1 in
      -h | --help) usage; exit ;;
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}"; continue ;;
      --allow-commands) corpus+=("$1"); shift; continue ;;
      --allow-overlap) scoring+=("$1") guard=(); shift; continue ;;
      --scale) (($# > 2)) || misuse "--scale needs LOW and HIGH"; corpus+=("${@:1:3}"); shift ;;
      --stage | --stop-stage) [[ $2 =~ ^[0-7]$ ]] || misuse "$1 needs a number from 0 to 7" ;;
      --seeds | --nj) [[ $2 =~ ^[1-9][0-9]*$ ]] || misuse "$1 needs a number from 1" ;;
      --corpus | --audio | --config | --set | --against | --scheduler | --exp)
        [[ -n $2 ]] || misuse "$1 needs a value" ;;
      *) misuse "no such option: $1" ;;
    esac
    case $1 in
      --corpus) corpus+=("$2") sources+="$(absolute "$2")"$'\n' ;;
      --audio) corpus+=("$1" "$2") sources+="$(absolute "$2")"$'\n' ;;
      --against) against=$2 ;;
      --config) config=$2 ;;
      --set) changes+=("$1" "$2"); variant+="+${2//[^A-Za-z0-9_.=,-]/_}" ;;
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
  "$pmer" "${@:2}" --config "$config" "${changes[@]}" "${shared[@]}" "${seeding[@]}" || {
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

# The first corpus gets exp/RECIPE. Any other gets a folder of its own, and so replaces nothing.
choose_home() {
  home=$exp/$recipe
  local known runs=("$home"/*/data.h5)
  [[ -n $sources ]] || ((first == 0)) || return 0
  known=$(cat "$home/corpus.txt" 2>/dev/null) || true
  if [[ $known != "${sources%$'\n'}" ]] && [[ -e ${runs[0]} ]]; then
    known=$(basename "${sources%$'\n'}")
    home+=@${known//[^A-Za-z0-9_.-]/_}-$(printf %s "$sources" | cksum | cut -d' ' -f1)
    echo "$exp/$recipe holds another corpus, so this one goes into $home" >&2
  fi
  mkdir -p "$home"
  printf %s "$sources" >"$home/corpus.txt"
}

# The other system of --against: a finished run, or a config, which runs without the --set values.
run_rival() {
  [[ -d $against ]] && against+=/results.json
  if [[ $against != *.json ]]; then
    local config=$against changes=() seeding=() dir
    dir=$home/$(basename "$config" .toml)
    [[ $dir != "$main" ]] || misuse "--against names this very system"
    "$stages" >/dev/null
    against=$dir/results.json
  fi
  [[ -f $against ]] || ((last < 7)) || misuse "there is no $against"
}

run_recipe() {
  recipe=$1
  local stages=$2 base main seed repeats=()
  parse_options "${@:3}"
  find_pmer
  choose_home
  base=$home/$(basename "$config" .toml)
  main=$base$variant status=0
  [[ -z $against ]] || run_rival
  for ((seed = seeds - 1; seed > 0; seed--)); do
    dir=$main/seed$seed seeding=(--seed "$seed")
    borrow_from "$main"
    borrow_from "$main/seed$((seed + 1))"
    "$stages" >/dev/null
    repeats=(--repeat "$dir/results.json" "${repeats[@]}")
  done
  dir=$main seeding=() scoring+=("${repeats[@]}" ${against:+--against "$against"})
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
