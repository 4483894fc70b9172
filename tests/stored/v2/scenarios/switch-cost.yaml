name: What too many threads cost
question: >-
  Each thread has 256 KiB of data of its own. At how many threads do those outgrow the shared cache,
  and what do LIFO release and the gate save beyond that?
machine:                     # measured on an AMD EPYC, with Linux
  cpus: 8
  context_switch: 2.6us
  cache_refill: 0.8us
  working_set: 256KiB
  shared_cache: 32MiB
  memory_speed: 8GB/s
load: saturated              # so that with no gate, each thread has a tireless client
handler:                     # assumed
  - cpu: {exponential: 30us}
  - block: {exponential: 100us}
  - cpu: {exponential: 30us}
variants:
  thread per client: {port.concurrency: unlimited}
  FIFO pool: {port.wake_order: fifo}
  port: {}
sweep:
  pool.threads: [8, 16, 32, 64, 128, 192, 256, 512, 1024, 4096]
