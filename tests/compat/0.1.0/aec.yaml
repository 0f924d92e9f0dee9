version: 1
device: cpu
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state: "aec.state"
state_s: 60
source:
  driver: file
  files: "sound.wav"
  lead: -1
  period: 64
  pad: 0
chain:
  - block: aec
    device: auto
    ref: 1
    tail_ms: 4
    suppress: on
    max_delay_ms: 0
    lookahead_ms: 0
    drift: on
    rumble: on
    partition: 0
sinks:
  - sink: product
    path: "aec.wav"
    product: responses
