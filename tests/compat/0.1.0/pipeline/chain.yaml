source: {driver: jack, inputs: [mic, far]}
chain: [{block: convolve, ir: ../scratch/room.txt},
        {block: aec, ref: 1, tail_ms: 32, max_delay_ms: 0, suppress: off}]
sinks: [{sink: file, path: never.wav}]
