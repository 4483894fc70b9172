name: One workload under six runtimes' settings
question: >-
  A handler makes a short blocking call. How do the port and pool settings of the Winsock sample,
  Asio, libuv, Java's two pools and .NET serve it?
machine:
  cpus: 8
  cache_refill: 0.8us        # measured, for a working set of 256 KiB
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
  libuv:                     # one loop thread; it hands blocking calls to four others, which suffice here
    port: {concurrency: 1, batch: 128}
    pool: {threads: 1}
    handler:
      - cpu: {exponential: 150us}
      - async: {exponential: 100us}
      - cpu: {exponential: 150us}
  Java NIO.2:                # a fixed group: a real port, whose limit is its thread count
    port: {concurrency: 2x}
    pool: {threads: 2x}      # the application's choice
  Java executor:             # newFixedThreadPool has no port: FIFO wake-up, and no gate
    port: {concurrency: unlimited, wake_order: fifo}
    pool: {threads: 2x}      # the application's choice
  .NET:                      # its own queues, and a goal that hill climbing moves
    pool: {policy: dotnet, threads: 2x}   # a minimum as large as the others' pools
