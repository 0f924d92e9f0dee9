# Finds loud moments in a decimated copy of a recording, then looks back and cuts each out of the
# original, at its full rate:
#
#   weir run configs/file-clips.yaml --set source.files=night.wav --set clips.folder=found
version: 1
source:
  driver: file
  files: mic.wav
chain:
  - block: decimate
    factor: 4
  - block: trigger
    threshold_db: -20
sinks:
  - sink: clips
    from: source
    folder: clips
    before_ms: 500
    after_ms: 500
