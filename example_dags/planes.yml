name: planes
key: [tailnum]
missing_values: [NA]
rules:
  - {rule: row_count, min: 3000}
  - {rule: not_null, column: tailnum}
  - {rule: unique, column: tailnum}
  - {rule: in_range, column: seats, min: 1, max: 900}
  - {rule: in_range, column: engines, min: 1, max: 4}
