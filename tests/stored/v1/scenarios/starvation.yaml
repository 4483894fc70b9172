name: Thread-pool starvation in .NET
question: >-
  In Microsoft's example, 125 clients call a handler with a 500 ms query for 10 s. What does
  blocking on the task cost, against awaiting it?
machine:
  cpus: 16                   # assumed: Microsoft gives neither the CPU count nor the CPU time
pool:
  policy: dotnet
load: {clients: 125, for: 10s}
variants:
  awaited:
    handler:
      - cpu: {exponential: 200us}
      - async: 500ms
      - cpu: {exponential: 200us}
  blocking:
    handler:
      - cpu: {exponential: 200us}
      - sync_over_async: 500ms
      - cpu: {exponential: 200us}
