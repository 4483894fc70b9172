name: The fast path
question: With concurrency 1 and a backlog, how many of the threads run, and how many switches are there?
machine:
  cpus: 4
port:
  concurrency: 1
pool:
  threads: 8
load: saturated
handler:
  - cpu: {exponential: 100us}
