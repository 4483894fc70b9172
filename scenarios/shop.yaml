name: A shop
question: Its p99 is too high, though its CPUs are nearly idle. What should change?
machine: {cpus: 4}
pool: {threads: 8}
load: {rate: 700/s}
handler:
  - cpu: {exponential: 500us}
  - block: {exponential: 10ms}   # a synchronous database call
goals: {p99: 60ms}
