name: A container with a CPU quota
question: >-
  A service may use 2 CPUs of a machine that has 16, and on average it needs half of that. Why is its
  p99 bad, and what mends it?
machine:
  cpus: 16
  quota: {cpus: 2, period: 100ms}
load: {rate: 300/s}
handler:
  lookup:
    weight: 199
    steps: [{cpu: {exponential: 2ms}}, {async: {exponential: 2ms}}]
  report:                      # it spreads its work over eight threads
    steps: [{parallel: [[{cpu: 30ms}]], copies: 8, waiting: async}]
goals: {lookup.p99: 30ms}
