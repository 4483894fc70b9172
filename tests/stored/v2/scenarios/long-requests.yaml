name: A few long requests among short ones
question: >-
  Long computations can fill every slot of the port. Does a concurrency value above the CPU count
  let the short requests through, and what does that cost the long ones?
machine:
  cpus: 2
  quantum: client            # sharing a CPU takes time slices, and a server's are 187.5ms
pool:
  threads: 64
load: {rate: 40/s}
handler:
  short:
    weight: 98
    steps: [{cpu: {exponential: 2ms}}]
  long:
    weight: 2
    steps: [{cpu: 1s}]
run:
  requests: 80000
sweep:
  port.concurrency: [1x, 1.5x, 2x, 4x, unlimited]
