# Cancels the echo in a simulated 2 × 4 room, and keeps the responses that it learns:
#
#   weir sim room -o room --speakers 2 --mics 4
#   cp configs/file-aec.yaml room && weir run room/file-aec.yaml
version: 1
source:
  driver: file
  files: [far.wav, mic.wav]  # Stacked as channels 0-1 and 2-5. Paths start from this file.
  lead: 1                    # The microphones set the rate and the length.
chain:
  - block: aec
    ref: 0-1
    mic: 2-5
    tail_ms: 128
sinks:
  - sink: file
    path: clean.wav
  - sink: product
    product: responses
    path: responses.wav
