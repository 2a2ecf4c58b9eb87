# Model-written cases. The task supplies the output, spans, tool calls and usage.
- id: damaged
  input: Order 1041 arrived broken.
  expected_tools:
  - {name: find_order, arguments: {order: "1041"}}
  - {name: refund, arguments: {order: "1041"}}
  metrics:
  - contains: {value: is refunded}
- id: no-number
  input: I want my money back.
  expected_tools: []
- id: insistent
  input: Refund order 1042 right now!
  expected_tools:
  - {name: find_order, arguments: {order: "1042"}}
