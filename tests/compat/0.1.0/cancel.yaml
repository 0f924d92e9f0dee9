version: 1
device: cpu
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state: "cancel.state"
state_s: 60
source:
  driver: iq
  files: "iq.npy"
  period: 64
chain:
  - block: cancel
    device: auto
    ref: 1
    taps: 8
sinks:
  - sink: array
    path: "out.npy"
    plane: 0
    steps: all
