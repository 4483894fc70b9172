name: Thread-pool starvation in .NET
question: >-
  In Microsoft's example, 125 clients call a handler for 10 s, and a 500 ms Task.Delay stands for its query. What does it cost
  to block on the task, or to poll it, against awaiting it?
machine:
  cpus: 8
pool:
  policy: dotnet
load: {clients: 125, for: 10s}
params:
  work: {exponential: 200us}   # assumed
variants:
  blocking:                    # .Result, which the pool sees and makes up for
    handler: [{cpu: $work}, {sync_over_async: 500ms, timer: true}, {cpu: $work}]
  polling:                     # a loop round Thread.Sleep, which it does not
    pool: {cooperative_blocking: false}
    handler: [{cpu: $work}, {sync_over_async: 500ms, timer: true}, {cpu: $work}]
  awaited:
    handler: [{cpu: $work}, {async: 500ms, timer: true}, {cpu: $work}]
sweep:
  machine.cpus: [4, 8, 16]     # Microsoft does not say how many it had
