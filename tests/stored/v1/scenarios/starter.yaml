name: My server
question: How many threads does it need?

machine:
  cpus: 8                    # logical processors
  # context_switch: 3us      # direct cost of one switch
  # cache_refill: 0us        # cost of reloading a wholly cold working set

port:
  concurrency: 0             # 0 means the CPU count; or 4, 2x, unlimited

pool:
  threads: 2x                # a count, or a multiple of the CPU count

load: {rate: 5000/s}         # or `saturated`, or {clients: 125, think: 10ms}

# The steps of one request. Take the times from a lightly loaded server:
# latency under load includes queueing, which the simulation adds itself.
handler:
  - cpu: {exponential: 300us}
  - block: {lognormal: {p50: 2ms, p99: 10ms}}   # or `async`, which frees the thread
  - cpu: 100us

sweep:                       # any dotted key; every combination is run
  pool.threads: [1x, 2x, 3x, 4x]
