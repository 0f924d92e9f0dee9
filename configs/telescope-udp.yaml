# A live search of VDIF over UDP: 16 MHz at 400 MHz in two polarisations, DM 0 to 100. To try it,
# copy it to where the results are to go, and run these there, in two terminals:
#   weir run telescope-udp.yaml
#   weir sim voltages --udp 46227 --rfi on --loss-percent 1 --truth truth.csv
version: 1
source:
  driver: vdif
  listen: 46227 # on loopback; 0.0.0.0:46227 is every interface
  rate_hz: 16e6
  centre_mhz: 400
chain:
  - block: decode
  - block: blank # strong bursts
  - block: cyclo # weak ones of BPSK
    cyclic_hz: 3948800 # twice the carrier's distance from the centre; leave it out to search
  - block: channelise
    channels: 512
  - block: detect
    integrate: 4 # to 128 µs
  - block: excise
    block_ms: 260 # this and max_width_ms decide how soon a candidate appears
  - block: dedisperse
    dm_high: 100
  - block: boxcar
    snr: 7.5
    max_width_ms: 10
  - block: cluster
  - block: refine
  - block: sift
sinks:
  - sink: alerts
    path: candidates.csv
  - sink: alerts
    name: lines
    path: candidates.jsonl
    append: on # after a restart; candidates.csv is then followed by candidates.2.csv
  - sink: dumps
    from: source
    folder: dumps
