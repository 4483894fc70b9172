name: Waiting for a child task
question: >-
  A .NET handler starts a child task and blocks on it. The child goes to that thread's local queue,
  which other threads look at last, unless the pool sees the wait. Does it get through a burst?
machine:
  cpus: 4
pool:
  policy: dotnet
load:
  phases:
    - {rate: 100/s, for: 5s}
    - burst: 100
    - {rate: 100/s, for: 40s}
  timeout: 1s
params:
  child: [[{cpu: 1ms}, {async: 5ms}]]
variants:
  blocking:                  # .Result or .Wait(), on which .NET 10 puts the child first
    handler: [{cpu: 200us}, {parallel: $child}]
  blocking unseen:           # such as on an event, or in any wait before .NET 6
    pool: {cooperative_blocking: false}
    handler: [{cpu: 200us}, {parallel: $child}]
  awaited:
    handler: [{cpu: 200us}, {parallel: $child, waiting: async}]
