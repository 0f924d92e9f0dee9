#!/usr/bin/env bash
# Times whole `mpirun weir-mpi` jobs on 1 and 2 ranks of one core each, and compares their
# results. It needs two idle cores, and 600 MB in TMPDIR.
# usage: bench-mpi.sh [beams|file|cpis]...    beams, if none is named; each takes under a minute
set -euo pipefail
bin=${WEIR_BUILD:-$(dirname "$0")/../build}/bin
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mpirun=(mpirun --allow-run-as-root --oversubscribe --bind-to none --mca plm isolated --mca oob_tcp_if_include lo
  --mca pml ob1 --mca btl 'self,vader' --mca btl_vader_single_copy_mechanism none --mca osc sm)

# seconds COMMAND...
seconds() {
  local TIMEFORMAT=%R
  { time "$@" 2>"$folder/log"; } 2>&1 || { cat "$folder/log" >&2 && false; }
}

# differing TABLE COLUMNS
differing() {
  grep -cvxFf <(cut -d, -f"$2" "$folder/2/$1") <(cut -d, -f"$2" "$folder/1/$1") || true
}

# compare TITLE TABLE WORD...
compare() {
  local title=$1 table=$2 one two
  shift 2
  local job=("$bin/weir-mpi" "$@" --device cpu --threads 1 --quiet)
  one=$(seconds "${mpirun[@]}" -n 1 "${job[@]}" -o "$folder/1")
  two=$(seconds "${mpirun[@]}" -n 2 "${job[@]}" -o "$folder/2")
  awk -v title="$title" -v one="$one" -v two="$two" \
    'BEGIN { printf "%s: 1 rank %.2f s, 2 ranks %.2f s, %.2f times as fast\n", title, one, two, one / two }'
  echo "  $(($(wc -l <"$folder/1/$table") - 1)) rows in $table, of which $(differing "$table" 1-) differ," \
    "and $(differing "$table" 1-8) in their first eight columns"
  rm -rf "${folder:?}"/*
}

for scene in "${@:-beams}"; do
  case $scene in
  beams)
    for beam in 1 2 3 4 5 6 7 8; do
      "$bin/weir" sim pulses -o "$folder/$beam.fil" --seconds 15 --pulses 4 --seed $beam --rfi on --quiet
    done
    compare "8 beams of 15 s" candidates.csv search "$folder"/*.fil
    ;;
  file)
    "$bin/weir" sim pulses -o "$folder/long.fil" --seconds 150 --pulses 30 --rfi on --quiet
    compare "one file of 150 s" candidates.csv search "$folder/long.fil"
    ;;
  cpis)
    "$bin/weir" sim clutter -o "$folder" --cells 512 --cpis 64 --quiet
    compare "64 CPIs" detections.csv stap "$folder/cube.npy" --method smi
    ;;
  *)
    echo "bench-mpi.sh: unknown scene $scene; use beams, file or cpis" >&2
    exit 2
    ;;
  esac
done
