#!/usr/bin/env bash
# Counts the periods that a live chain misses when it is left alone, and while each of three
# parameters is dragged: one that is faded in as a new instance, one that glides, and one that makes
# a new convolver. The chain is 2 × 2 filters of 1 s and a gain, in a room at 48 kHz and 64 frames.
#
# usage: scripts/bench-steering.sh [SECONDS [DEVICE]]      after `make`
set -euo pipefail

weir=$(realpath "${WEIR_BUILD:-$(dirname "$0")/../build}")/bin/weir
seconds=${1:-5}
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill 2>/dev/null; wait; rm -rf "$work"' EXIT
cd "$work"

"$weir" sim room -o . --speakers 2 --mics 2 --taps 48000 --rate-hz 48000 --seconds 0.1 --quiet
cat >main.yaml <<END
source: {driver: room, rate_hz: 48000, period: 64, decay_ms: 5, paced: on, seconds: 0}
chain: [{block: route, from: [0, 0]}, {block: convolve, ir: paths.wav}, {block: gain}]
END
"$weir" run main.yaml --device "${2:-cuda}" --http 0 2>log &
server=$!
until port=$(grep -oP 'status page is at http://[\d.]+:\K\d+' log) &&
  "$weir" ctl --http "$port" status 2>/dev/null | grep -q running; do
  kill -0 "$server" || { cat log && exit 1; }
  sleep 0.2
done

count() {
  "$weir" ctl --http "$port" status --json | grep -oP "\"$1\": *\K\d+"
}

for key in none gain.db convolve.wet convolve.predelay_ms; do
  periods=$(count periods)
  misses=$(count misses)
  changes=0
  for ((end = SECONDS + seconds; SECONDS < end; )); do
    if [ "$key" = none ]; then
      "$weir" ctl --http "$port" get gain.db >/dev/null
    else
      "$weir" ctl --http "$port" set "$key=0.$((++changes % 9 + 1))" >/dev/null
    fi
    sleep 0.01
  done
  echo "$key: $changes changes, $(($(count misses) - misses)) of $(($(count periods) - periods)) periods missed"
done
