name: How .NET finds its threads
question: >-
  A service makes a 30 ms blocking call for each of 400 requests a second, which keeps 12 threads
  busy. How long does the pool take to find them, and what does a higher minimum buy?
machine:
  cpus: 4
pool:
  policy: dotnet
load: {rate: 400/s, for: 40s, timeout: 1s}
handler:
  - cpu: {exponential: 200us}
  - block: {uniform: [24ms, 36ms]}
sweep:
  pool.threads: [4, 8, 12, 24]   # the minimum: ThreadPool.SetMinThreads
