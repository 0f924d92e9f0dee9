version: 1
device: cpu
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state: "identify.state"
state_s: 60
source:
  driver: file
  files: "sound.wav"
  lead: -1
  period: 64
  pad: 0
chain:
  - block: identify
    device: auto
    ref: 1
    tail_ms: 2
    algorithm: nlms
    order: 8
    step: 1
    floor_db: -25
    partition: 0
sinks:
  - sink: product
    path: "identify.wav"
    product: responses
