name: A real web server
question: Fitted to three light load tests, does the model predict five heavy ones?

# ASP.NET Core on one Linux CPU. Its handler computes, awaits one of 12 connections, and awaits
# a query. The two times are first guesses, which this command replaces:
#   iocpsim fit web-server --vary params.work --vary params.query
params:
  work: {exponential: 1ms}
  query: {uniform: [5ms, 15ms]}

machine: {cpus: 1}
pool: {threads: 4}
resources: {db: 12}
load: {rate: 300/s}
handler:
  - cpu: $work
  - hold: db
    waiting: async
    steps: [{async: $query}]

measured:                    # wrk's reports, and the process's CPU use meanwhile
  - {file: web-server/c1.txt, cpu: 6.7%}
  - {file: web-server/c2.txt, cpu: 12.3%}
  - {file: web-server/c4.txt, cpu: 22.1%}
  - {file: web-server/c8.txt, cpu: 42.0%, fit: false}   # kept back, to test the fit
  - {file: web-server/c12.txt, cpu: 59.0%, fit: false}
  - {file: web-server/c16.txt, cpu: 64.2%, fit: false}
  - {file: web-server/c32.txt, cpu: 63.6%, fit: false}
  - {file: web-server/c64.txt, cpu: 63.6%, fit: false}
