version: 1
device: cpu
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state: "beamform.state"
state_s: 60
source:
  driver: iq
  files: "iq.npy"
  period: 64
chain:
  - block: beamform
    device: auto
    spatial: 0
    form: mvdr
    taps: 1
    flat: off
    update: 64
    memory: 32768
    loading_db: 0
    threshold_db: 6
sinks:
  - sink: array
    path: "out.npy"
    plane: 0
    steps: all
