version: 1
device: cpu
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state: "anc.state"
state_s: 60
source:
  driver: file
  files: "sound.wav"
  lead: -1
  period: 64
  pad: 0
chain:
  - block: anc
    device: auto
    ref: 1
    paths: "paths.txt"
    distance_m: 0
    taps: 32
    path_taps: 0
    partition: 0
    algorithm: modified
    order: 4
    nodes: 1
    step: 1
    average_s: 1
    leak_s: 600
    limit: 0.5
    guard: off
    listen_s: 0.2
    adapt_s: -1
sinks:
  - sink: product
    path: "anc.wav"
    product: responses
