#!/usr/bin/env bash
# Runs the 64 × 64 × 8192-tap canceller as a client of jackd's dummy driver, at 48 kHz and 64 frames,
# with a simulated room played into it by a second client. Prints weir's summary, with its misses and
# xruns, then the levels of the microphones and of the output.
#
# usage: scripts/bench-jack.sh [SECONDS] [--set KEY=VALUE]...      after `make test-programs`
set -euo pipefail

build=${WEIR_BUILD:-$(dirname "$0")/../build}
weir=$build/bin/weir
seconds=${1:-60}
shift || true
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill 2>/dev/null; wait; rm -rf "$work"' EXIT
export JACK_DEFAULT_SERVER=weir-bench JACK_NO_AUDIO_RESERVATION=1

"$weir" sim room -o "$work" --speakers 64 --mics 64 --taps 8192 --rate-hz 48000 --seconds "$seconds"
"$weir" run - --quiet <<END
source: {driver: file, files: ["$work/far.wav", "$work/mic.wav"]}
sinks: [{sink: file, path: "$work/in.wav"}]
END
cat >"$work/jack.yaml" <<END
device: cuda
source: {driver: jack, channels: 128}
chain: [{block: aec, ref: 0-63, tail_ms: 170.666, suppress: off}]
END

jackd --port-max 1024 -d dummy -r 48000 -p 64 >"$work/jackd.log" 2>&1 &
jack_wait --wait --timeout 20 >/dev/null 2>&1
"$weir" run "$work/jack.yaml" "$@" &
client=$!
until jack_lsp | grep -q 'weir:out_64'; do
  kill -0 "$client"
  sleep 0.2
done
sleep 1
"$build/tests/jack_player" weir "$work/in.wav" "$work/out.wav" >/dev/null
kill "$client"
wait "$client"
"$weir" info "$work/mic.wav"
"$weir" info "$work/out.wav"
