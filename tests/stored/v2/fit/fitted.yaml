name: A real web server
question: Fitted to three light load tests, does the model predict five heavy ones?

# ASP.NET Core on one Linux CPU. Its handler computes, awaits one of 12 connections, and awaits
# a query. The two times are first guesses, which this command replaces:
#   iocpsim fit web-server --vary params.work --vary params.query
params:
  work: {exponential: 1.341ms}
  query: {uniform: [10.32ms, 30.98ms]}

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
  - {load: {clients: 1}, throughput: 44.74/s, mean: 22.32ms, p50: 22.08ms, p90: 31.17ms, p99: 34.14ms, cpu: 6.7%}
  - {load: {clients: 2}, throughput: 90.9/s, mean: 21.97ms, p50: 22.27ms, p90: 30.5ms, p99: 34.76ms, cpu: 12.3%}
  - {load: {clients: 4}, throughput: 181.68/s, mean: 21.99ms, p50: 21.84ms, p90: 30.88ms, p99: 34.4ms, cpu: 22.1%}
  - {load: {clients: 8}, throughput: 354.58/s, mean: 22.55ms, p50: 22.84ms, p90: 31.67ms, p99: 36.49ms, cpu: 42.0%, fit: false}   # kept back, to test the fit
  - {load: {clients: 12}, throughput: 517.79/s, mean: 23.15ms, p50: 23.53ms, p90: 32ms, p99: 38.44ms, cpu: 59.0%, fit: false}
  - {load: {clients: 16}, throughput: 553.76/s, mean: 28.87ms, p50: 28.39ms, p90: 38.89ms, p99: 45.63ms, cpu: 64.2%, fit: false}
  - {load: {clients: 32}, throughput: 554.67/s, mean: 57.6ms, p50: 57.27ms, p90: 67.66ms, p99: 75.75ms, cpu: 63.6%, fit: false}
  - {load: {clients: 64}, throughput: 555.43/s, mean: 114.88ms, p50: 115.1ms, p90: 125.17ms, p99: 132.93ms, cpu: 63.6%, fit: false}
