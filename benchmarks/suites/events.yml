# Short rows with a key, for the memory that publishing takes.
name: events
key: [id]
rules:
  - {rule: not_null, column: kind}
  - {rule: in_range, column: amount, min: 0, max: 1000}
  - {rule: row_count, min: 1}
  - {rule: unique, columns: [id]}
