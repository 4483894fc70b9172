name: Last in, first out
question: Why do the threads at the bottom of the stack never run? See it with `iocpsim trace`.
machine:
  cpus: 4
  context_switch: 0us
pool:
  threads: 4
load:
  arrivals: [1ms, 4ms, 7ms, 8ms, 11ms, 14ms]
handler:
  - cpu: 2ms
