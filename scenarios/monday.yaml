name: Monday's two rushes, from the IIS log
question: Would more threads have saved us on Monday?
# The log is synthetic. To start from your own, use `iocpsim new FILE --from-log LOG`.

machine:
  cpus: 4

pool:
  threads: 12

load:
  log: {file: monday/u_ex270104.log.gz, from: "08:59", to: "09:10"}

run:
  warmup: 60s                # so the figures start at 09:00

handler:                     # the times are those of the log's quiet seconds
  orders:
    match: /api/orders/*
    steps:
      - cpu: 5ms
      - block: {lognormal: {p50: 295ms, p99: 755ms}}
  search:
    match: /api/search
    steps:
      - cpu: 20ms
      - block: {lognormal: {p50: 680ms, p99: 1.75s}}
  other:                     # with no `match`, it takes the rest
    steps:
      - cpu: 2ms
