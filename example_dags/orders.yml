name: orders
key: [order_id]
sensitive: [email]
max_bad_rate: 0.2 # up to a fifth of the rows may go to quarantine; more blocks the load
rules:
  - {rule: not_null, column: order_id}
  - {rule: unique, column: order_id}
  - {rule: in_range, column: amount, gt: 0, max: 10000}
  - {rule: in_set, column: currency, values: [EUR, GBP, USD]}
  - {rule: matches, column: email, pattern: '[^@ ]+@[^@ ]+', severity: warn}
