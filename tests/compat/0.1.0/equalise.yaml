version: 1
device: cpu
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state: "equalise.state"
state_s: 60
source:
  driver: file
  files: "sound.wav"
  lead: -1
  period: 64
  pad: 0
chain:
  - block: equalise
    device: auto
    ref: 1
    paths: "paths.txt"
    mode: magnitude
    low_hz: 50
    high_hz: 16000
    boost_db: 12
    delay_ms: -1
    taps: 64
    path_taps: 0
    partition: 0
    step: 0.02
    leak_s: 300
    limit: 1
    adapt_s: -1
sinks:
  - sink: product
    path: "equalise.wav"
    product: responses
