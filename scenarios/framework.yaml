name: From .NET Framework to .NET 10
question: >-
  A handler blocks on a task, which needs a pool thread of its own. What does moving from .NET Framework
  to .NET 10 change, when 100 clients arrive at a server that was idle?
machine:
  cpus: 8
load: {clients: 100, think: {exponential: 100ms}, for: 10s}
handler:
  - cpu: {exponential: 300us}
  - parallel: [[{async: {exponential: 30ms}}, {cpu: 100us}]]   # Task.Run(...).Result
variants:
  .NET Framework:
    pool: {policy: framework}
  .NET 10:
    pool: {policy: dotnet}
