name: One port, or one for each core
question: >-
  A C++ server can share one port between its threads, or give each core a port and a thread of its
  own. Which serves its clients better, when requests are tiny and when they are not?
machine:
  cpus: 8
port:
  lock_time: 180ns             # half of what a post and a dequeue take together on Windows
load: {clients: 64}
handler:
  - cpu: {exponential: $work}
variants:
  one shared port:
    pool: {threads: 1x}
  a port for each core:
    pool: {threads: 1, copies: 1x}
sweep:
  params.work: [1us, 10us, 100us]
