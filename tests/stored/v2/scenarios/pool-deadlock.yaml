name: A pool that waits for itself
question: >-
  Each handler waits for I/O whose completion needs a thread of the same fixed pool.
  With 48 clients, which pool sizes deadlock?
machine:
  cpus: 8
load: {clients: 48}
handler:
  - cpu: {exponential: 200us}
  - sync_over_async: {exponential: 5ms}
  - cpu: {exponential: 200us}
sweep:
  pool.threads: [16, 32, 48, 49, 64]
