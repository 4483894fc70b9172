written_by: iocpsim 0.2.0
name: A stored server
question: Does it still open?
params:
  query: 2ms
machine:
  cpus: 2
  quantum: 187.5ms
  context_switch: 3us
  cache_refill: 0us
  timer_tick: 15.625ms
  wake_boost: 0
  working_set: 0
  shared_cache: 32MiB
  memory_speed: 8GB/s
resources:
  db: 4
load:
  clients: 12
  think: 1ms
handler:
  read:
    weight: 3
    steps:
    - cpu:
        exponential: 200us
    - hold: db
      steps:
      - block: $query
  write:
    steps:
    - cpu: 300us
    - async:
        lognormal:
          p50: 1ms
          p99: 4ms
run:
  requests: 1000
  replications: 2
  warmup: auto
  duration: auto
  seed: 1
  precision: 1%
  budget: 1000000
variants:
  fixed: {}
  growing:
    pool:
      max_threads: 16
      grow_delay: 1ms
  .NET:
    pool:
      policy: dotnet
      grow_delay: 250ms
port:
  wake_order: lifo
  batch: 1
  dequeue_cost: 0us
