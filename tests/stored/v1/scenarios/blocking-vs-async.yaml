name: Blocking against async
question: A handler waits four times as long as it computes. How many threads does each style need?
machine:
  cpus: 8
load: saturated
variants:
  blocking:
    handler:
      - cpu: {exponential: 250us}
      - block: {exponential: 2ms}
      - cpu: {exponential: 250us}
  async:
    handler:
      - cpu: {exponential: 250us}
      - async: {exponential: 2ms}
      - cpu: {exponential: 250us}
sweep:
  pool.threads: [0.5x, 1x, 2x, 3x, 4x, 6x, 8x, 12x]
