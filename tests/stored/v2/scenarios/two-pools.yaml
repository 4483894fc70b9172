name: One pool or two
question: >-
  Most messages need only parsing, and a few go on to slow, blocking logic. Does handing those to a
  second pool keep the quick ones quick, with the same 16 threads, and what does the hand-off cost?
machine:
  cpus: 4
load: {rate: 5000/s}
params:
  parse: {exponential: 50us}
  logic: {exponential: 500us}
  query: {exponential: 20ms}
run:
  requests: 60000
variants:
  one pool:
    pool: {threads: 16}
    handler:
      quick: {weight: 9, steps: [{cpu: $parse}]}
      slow: {steps: [{cpu: $parse}, {cpu: $logic}, {block: $query}]}
  two pools:
    pools:
      io: {threads: 2}
      logic: {threads: 14}
    handler:
      quick: {weight: 9, steps: [{cpu: $parse}]}
      slow: {steps: [{cpu: $parse}, {post: logic}, {cpu: $logic}, {block: $query}]}
