# An amateur dish: folds PSR B0329+54, and keeps a filterbank. Stop it with Ctrl-C. The results
# go beside this file, so run a copy:
#   rtl_sdr -f 420e6 -s 2.4e6 - | weir run telescope-rtl-sdr.yaml
# With no dish:
#   weir sim voltages -o - --format iq --rate-hz 2.4e6 --centre-mhz 420 --polarisations 1 \
#     --period-s 0.714520 --dm 26.76 | weir run telescope-rtl-sdr.yaml
version: 1
source:
  driver: voltages
  files: ["-"]
  datatype: cu8
  rate_hz: 2.4e6
  centre_mhz: 420
  target: B0329+54
chain:
  - block: decode
  - block: blank
  - block: channelise
    channels: 32
  - block: detect
    integrate: 75 # to 1 ms
  - block: fold
    period_s: 0.714520 # as the dish sees it today, which differs by up to 1 part in 10,000
    dm: 26.76
  - block: requantise
    bits: 8
sinks:
  - sink: profile
    folder: folded
  - sink: filterbank
    path: dish.fil
