missing_values: [NA]
rules:
  - {rule: unique, column: tailnum}
  - {rule: in_range, column: seats, min: 1, max: 900}
