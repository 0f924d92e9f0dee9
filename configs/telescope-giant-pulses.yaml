# Watches the Crab for giant pulses in a PSRDADA stream, dedispersed coherently. There is no `blank`,
# which would take them for interference. Run a copy, since the results go beside it, and then:
#   weir sim voltages --tcp 46228 --centre-mhz 1400 --dm 56.77 --width-ms 0.002:0.05 --snr 15:300
version: 1
source:
  driver: voltages
  listen: 46228
  stay: on # for one sender after another; stop it with Ctrl-C
chain:
  - block: decode
  - block: cyclo
  - block: coherent
    dm: 56.77
  - block: detect
    integrate: 64 # one time series; 4 µs at 16 MHz
  - block: excise
    block_ms: 100
  - block: dedisperse # a time series has only its own DM
  - block: boxcar
    snr: 10 # the mean of so few samples is not Gaussian
    max_width_ms: 0.3
  - block: cluster
  - block: refine
  - block: sift
sinks:
  - sink: alerts
    path: giant-pulses.csv
  - sink: dumps
    from: source
    folder: dumps
    snr: 30
    margin_ms: 2
