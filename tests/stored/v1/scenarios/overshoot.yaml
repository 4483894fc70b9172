name: Overshoot
question: How can two threads be active on a port whose concurrency value is 1? See it with `iocpsim trace`.
machine:
  cpus: 2
  context_switch: 0us
port:
  concurrency: 1
pool:
  threads: 3
load:
  arrivals:
    - {at: 0, kind: blocks}
    - {at: 0, kind: long}
    - {at: 0, kind: short}
handler:
  blocks:
    steps: [{cpu: 2ms}, {block: 3ms}, {cpu: 2ms}]
  long:
    steps: [{cpu: 10ms}]
  short:
    steps: [{cpu: 1ms}]
