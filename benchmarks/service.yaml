# A p99 goal of 40 ms puts the blocking pool near saturation: the slow case of `size`.
name: My service
machine: {cpus: 16}
load: {rate: 20000/s}
resources: {db: 100}
params:
  half: {exponential: 0.2ms}
  query: {lognormal: {p50: 2ms, p99: 30ms}}
variants:
  blocking:
    handler:
      - cpu: $half
      - hold: db
        steps: [{block: $query}]
      - cpu: $half
  async:
    handler:
      - cpu: $half
      - hold: db
        waiting: async
        steps: [{async: $query}]
      - cpu: $half
