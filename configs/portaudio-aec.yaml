# Records a microphone without its echo, from an interface that loops its playback back into capture
# channel 0. Nothing is played. `weir devices` lists the names:
#
#   weir run configs/portaudio-aec.yaml --set source.input=NAME --set file.path=take1.wav
version: 1
source:
  driver: portaudio
  input: default
  channels: 2
  rate_hz: 48000
  period: 256
chain:
  - block: aec
    ref: 0
    mic: 1
sinks:
  - sink: file
    path: recording.wav  # Beside this file, unless --set names another.
