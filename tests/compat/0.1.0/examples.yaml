version: 1
device: auto
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state_s: 60
source:
  driver: room
  speakers: 4
  mics: 4
  sources: 1
  heard: on
  size_m: 1.5
  decay_ms: 50
  signal: tones
  level_db: -40
  low_hz: 0
  high_hz: 0
  hz: [93, 187, 280, 373]
  seed: 1
  noise_db: -90
  rate_hz: 16000
  period: 32
  round_trip: 0
  seconds: 20
  paced: off
chain:
  - block: anc
    device: auto
    ref: 0
    mic: 1-4
    paths: "cabin-paths.wav"
    distance_m: 2.6
    taps: 0
    path_taps: 0
    partition: 0
    algorithm: orthogonal
    order: 4
    nodes: 1
    step: 1
    average_s: 1
    leak_s: 600
    limit: 0.25
    guard: on
    listen_s: 0.5
    adapt_s: -1
sinks:
  - sink: file
    from: source
    path: "cabin.wav"
    encoding: auto
---
version: 1
device: auto
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state_s: 60
source:
  driver: room
  speakers: 2
  mics: 4
  sources: 2
  heard: off
  size_m: 4
  decay_ms: 350
  signal: pink
  level_db: -30
  low_hz: 0
  high_hz: 0
  hz: 440
  seed: 1
  noise_db: -90
  rate_hz: 0
  period: 256
  round_trip: 0
  seconds: 5
  paced: off
chain:
  - block: equalise
    device: auto
    ref: 0-1
    mic: 2-5
    paths: "room-paths.wav"
    mode: magnitude
    low_hz: 60
    high_hz: 16000
    boost_db: 9
    delay_ms: -1
    taps: 0
    path_taps: 0
    partition: 0
    step: 0.5
    leak_s: 300
    limit: 1
    adapt_s: -1
  - block: limiter
    device: auto
    ceiling_db: -1
    lookahead_ms: 1.5
    release_ms: 100
    link: on
sinks:
  - sink: product
    from: equalise
    path: "room-filters.wav"
    product: responses
---
version: 1
device: auto
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state_s: 60
source:
  driver: cube
  files: "cube.npy"
  rate_hz: 1e6
  carrier_hz: 1.3e9
  prf_hz: 2000
chain:
  - block: doppler
    device: auto
    bins: 0
    taper: none
  - block: stap
    device: auto
    angles_deg: [-10, 0, 10]
    loading: on
    loading_db: 3
    taps: 3
    tap_spacing: 0
    bins: 0
    window: sliding
    training: 0
    stride: 0
    guard: 3
    selection: apr
    keep: 0.75
    outlier: 4
    detector: amf
    dropped: on
  - block: cfar
    device: auto
    pfa: 1e-6
    cfar: os
    references: 64
    guard: 3
    cluster: on
    max_detections: 4096
sinks:
  - sink: detections
    path: "detections.csv"
    range_start_m: 0
  - sink: array
    from: stap
    path: "dropped.npy"
    plane: 1
    steps: all
---
version: 1
device: auto
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
name: room
state_s: 60
server:
  http: 7770
  osc: 7771
source:
  driver: room
  speakers: 2
  mics: 2
  sources: 2
  heard: on
  size_m: 3
  decay_ms: 200
  signal: pink
  level_db: -24
  low_hz: 0
  high_hz: 0
  hz: 440
  seed: 1
  noise_db: -56
  rate_hz: 16000
  period: 256
  round_trip: 0
  seconds: 0
  paced: on
chain:
  - block: aec
    device: auto
    ref: [0, 1]
    mic: [2, 3]
    tail_ms: 160
    suppress: off
    max_delay_ms: 500
    lookahead_ms: 0
    drift: on
    rumble: on
    partition: 0
  - block: biquad
    name: tone
    device: auto
    filters: "HP Fc 80 Hz"
  - block: gain
    name: level
    device: auto
    db: -20
  - block: limiter
    device: auto
    ceiling_db: -1
    lookahead_ms: 1.5
    release_ms: 100
    link: on
sinks: []
---
version: 1
device: auto
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state_s: 60
source:
  driver: file
  files: ["far.wav", "mic.wav"]
  lead: 1
  period: 4096
  pad: 0
chain:
  - block: aec
    device: auto
    ref: 0-1
    mic: 2-5
    tail_ms: 128
    suppress: on
    max_delay_ms: 500
    lookahead_ms: 0
    drift: on
    rumble: on
    partition: 0
sinks:
  - sink: file
    path: "clean.wav"
    encoding: auto
  - sink: product
    path: "responses.wav"
    product: responses
---
version: 1
device: auto
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state_s: 60
source:
  driver: file
  files: "mic.wav"
  lead: -1
  period: 4096
  pad: 0
chain:
  - block: decimate
    device: auto
    factor: 4
  - block: trigger
    device: auto
    threshold_db: -20
    quiet_ms: 50
    longest_ms: 1000
sinks:
  - sink: clips
    from: source
    folder: "clips"
    before_ms: 500
    after_ms: 500
    most: 1000
---
version: 1
device: auto
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state_s: 60
source:
  driver: room
  speakers: 16
  mics: 1
  sources: 4
  heard: off
  size_m: 6
  decay_ms: 200
  signal: pink
  level_db: -30
  low_hz: 0
  high_hz: 0
  hz: 440
  seed: 1
  noise_db: -90
  rate_hz: 0
  period: 64
  round_trip: 0
  seconds: 10
  paced: on
chain:
  - block: route
    device: auto
    from: 0-3
  - block: convolve
    device: auto
    ir: "hall/paths.wav"
    layout: matrix
    wet: 1
    dry: 0
    predelay_ms: 0
    normalise: energy
    fade_ms: 200
    reserve_ms: -1
  - block: delay
    device: auto
    ms: [0, 0, 0, 2.9, 2.9, 0, 0, 0, 0, 0, 0, 2.9, 2.9, 0, 0, 0]
    samples: 0
  - block: biquad
    device: auto
    filters: "HP Fc 60 Hz"
  - block: limiter
    device: auto
    ceiling_db: -1
    lookahead_ms: 1.5
    release_ms: 100
    link: on
  - block: meter
    device: auto
    window_ms: 300
sinks: []
---
version: 1
device: auto
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state_s: 60
source:
  driver: iq
  files: "iq.npy"
  rate_hz: 10e6
  carrier_hz: 100e6
  period: 32768
chain:
  - block: beamform
    device: auto
    angles_deg: 10
    form: lcmv
    taps: 5
    nulls: -40
    flat: off
    update: 2048
    memory: 32768
    loading_db: 0
    threshold_db: 6
sinks:
  - sink: array
    path: "beam.sigmf-meta"
    plane: 0
    steps: all
---
version: 1
device: auto
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state_s: 60
source:
  driver: jack
  client: weir
  inputs: [ref_1, ref_2, mic_1, mic_2]
  channels: 2
  outputs: [clean_1, clean_2]
  connect_inputs: ["playback:1", "playback:2", "capture:1", "capture:2"]
  seconds: 0
chain:
  - block: aec
    device: auto
    ref: [0, 1]
    mic: [2, 3]
    tail_ms: 256
    suppress: on
    max_delay_ms: 500
    lookahead_ms: 0
    drift: on
    rumble: on
    partition: 0
sinks: []
---
version: 1
device: auto
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state_s: 60
source:
  driver: portaudio
  input: default
  output: none
  channels: 2
  rate_hz: 48000
  period: 256
  buffer_ms: 0
  seconds: 0
  priority: 60
chain:
  - block: aec
    device: auto
    ref: 0
    mic: 1
    tail_ms: 256
    suppress: on
    max_delay_ms: 500
    lookahead_ms: 0
    drift: on
    rumble: on
    partition: 0
sinks:
  - sink: file
    path: "recording.wav"
    encoding: auto
---
version: 1
device: auto
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state_s: 60
source:
  driver: spectra
  files: "obs.fil"
  sum: auto
  period: 0
chain:
  - block: unpack
    device: auto
  - block: excise
    device: auto
    block_ms: 528
    flag: on
    flag_sigma: 4
    clip: on
    clip_sigma: 5
    zero_dm: on
    mask: 1200-1210MHz
  - block: dedisperse
    device: auto
    dm_low: 0
    dm_high: 1000
    loss_percent: 35
    radix: 16
  - block: boxcar
    device: auto
    snr: 7
    max_width_ms: 33
  - block: cluster
    device: auto
  - block: refine
    device: auto
    classify: on
  - block: sift
    device: auto
sinks:
  - sink: candidates
    folder: "results"
    plots: 100
  - sink: filterbank
    from: excise
    path: "cleaned.fil"
    bits: 8
---
version: 1
device: auto
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state_s: 60
source:
  driver: voltages
  listen: 46228
  sideband: auto
  seconds: 0
  max_gap_s: 10
  period: 0
  polarisations: 1
  stay: on
  stall_s: 5
chain:
  - block: decode
    device: auto
  - block: cyclo
    device: auto
    false_alarm: 1e-3
    line: square
    window: 65536
    steady_ms: 2000
  - block: coherent
    device: auto
    dm: 56.77
  - block: detect
    device: auto
    stokes: I
    integrate: 64
  - block: excise
    device: auto
    block_ms: 100
    flag: on
    flag_sigma: 4
    clip: on
    clip_sigma: 5
    zero_dm: on
  - block: dedisperse
    device: auto
    dm_low: 0
    dm_high: 2000
    loss_percent: 35
    radix: 16
  - block: boxcar
    device: auto
    snr: 10
    max_width_ms: 0.3
  - block: cluster
    device: auto
  - block: refine
    device: auto
    classify: on
  - block: sift
    device: auto
sinks:
  - sink: alerts
    path: "giant-pulses.csv"
    format: auto
    events: candidates
    append: off
  - sink: dumps
    from: source
    folder: "dumps"
    snr: 30
    margin_ms: 2
    most: 1000
---
version: 1
device: auto
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state_s: 60
source:
  driver: voltages
  files: "-"
  centre_mhz: 420
  rate_hz: 2.4e6
  sideband: auto
  target: "B0329+54"
  seconds: 0
  max_gap_s: 10
  period: 0
  datatype: cu8
  polarisations: 1
  stay: off
  stall_s: 5
chain:
  - block: decode
    device: auto
  - block: blank
    device: auto
    false_alarm: 1e-6
    window: 1024
    memory_ms: 2000
  - block: channelise
    device: auto
    channels: 32
    taps: 8
    stopband_db: 60
  - block: detect
    device: auto
    stokes: I
    integrate: 75
  - block: fold
    device: auto
    period_s: 0.714520
    dm: 26.76
    bins: 256
  - block: requantise
    device: auto
    bits: 8
    rescale: off
sinks:
  - sink: profile
    folder: "folded"
  - sink: filterbank
    path: "dish.fil"
    bits: 8
---
version: 1
device: auto
threads: 0
latency: same-period
on_miss: safe
wait_percent: 80
stall_ms: 200
state_s: 60
source:
  driver: vdif
  listen: 46227
  centre_mhz: 400
  rate_hz: 16e6
  sideband: auto
  seconds: 0
  max_gap_s: 10
  period: 0
  polarisations: 2
  channels: 1
  bits: 8
  complex: on
  thread_ids: 0
  reorder_ms: 20
  buffer_s: 2
  stall_s: 1
chain:
  - block: decode
    device: auto
  - block: blank
    device: auto
    false_alarm: 1e-6
    window: 1024
    memory_ms: 2000
  - block: cyclo
    device: auto
    false_alarm: 1e-3
    line: square
    cyclic_hz: 3948800
    window: 65536
    steady_ms: 2000
  - block: channelise
    device: auto
    channels: 512
    taps: 8
    stopband_db: 60
  - block: detect
    device: auto
    stokes: I
    integrate: 4
  - block: excise
    device: auto
    block_ms: 260
    flag: on
    flag_sigma: 4
    clip: on
    clip_sigma: 5
    zero_dm: on
  - block: dedisperse
    device: auto
    dm_low: 0
    dm_high: 100
    loss_percent: 35
    radix: 16
  - block: boxcar
    device: auto
    snr: 7.5
    max_width_ms: 10
  - block: cluster
    device: auto
  - block: refine
    device: auto
    classify: on
  - block: sift
    device: auto
sinks:
  - sink: alerts
    path: "candidates.csv"
    format: auto
    events: candidates
    append: off
  - sink: alerts
    name: lines
    path: "candidates.jsonl"
    format: auto
    events: candidates
    append: on
  - sink: dumps
    from: source
    folder: "dumps"
    snr: 0
    margin_ms: 20
    most: 1000
