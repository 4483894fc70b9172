name: One workload under five runtimes' settings
question: >-
  A handler makes a short blocking call. How do the port and pool settings of the Winsock sample,
  Asio, libuv, Java's fixed pool and .NET serve it?
machine:
  cpus: 8
  cache_refill: 8us
load: {rate: 18000/s}
handler:
  - cpu: {exponential: 150us}
  - block: {exponential: 100us}
  - cpu: {exponential: 150us}
run:
  precision: 2%
variants:
  Winsock sample:
    port: {concurrency: 0}
    pool: {threads: 2x}
  Asio:
    port: {concurrency: unlimited}
    pool: {threads: 2x}      # the application's choice
  libuv:
    port: {concurrency: 1, batch: 128}
    pool: {threads: 1}
  Java fixed pool:           # it has no port: a FIFO queue of work, and no gate
    port: {concurrency: unlimited, wake_order: fifo}
    pool: {threads: 2x}      # the application's choice
  .NET:                      # without hill climbing, which would add threads here
    pool: {policy: dotnet}
