name: orders
key: [id]
rules:
  - {rule: unique, column: id}
  - {rule: in_set, column: status, values: [open, shipped]}
  - {rule: in_range, column: quantity, min: 1, max: 50}
  - {rule: expression, name: total_adds_up, sql: quantity * price = total}
