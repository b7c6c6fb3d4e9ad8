# Twenty rules for the made-up orders. This table is held out: time it, but tune nothing to it.
name: orders
key: [order_id]
rules:
  - {rule: not_null, column: order_id}
  - {rule: not_null, column: email}
  - {rule: not_null, column: amount}
  - {rule: not_null, column: placed_at}
  - {rule: not_null, column: is_gift}
  - {rule: in_range, column: amount, min: 0.01, max: 5000}
  - {rule: in_range, column: items, min: 1, max: 20}
  - {rule: in_range, column: placed_at, min: "2024-01-01T00:00:00Z", max: "2026-01-01T00:00:00Z"}
  - {rule: in_set, column: currency, values: [CHF, EUR, GBP, USD]}
  - {rule: in_set, column: status, values: [cancelled, delivered, paid, shipped]}
  - {rule: matches, column: order_id, pattern: "[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}"}
  - {rule: matches, column: email, pattern: "[a-z0-9._]+@[a-z0-9.-]+[.][a-z]{2,}"}
  - {rule: length, column: note, min: 1, max: 120}
  - {rule: length, column: customer, min: 3, max: 60}
  - {rule: compare, column: amount, op: ">=", other: discount}
  - {rule: mean, column: amount, min: 1, max: 1000}
  - {rule: sum, column: discount, min: 0}
  - {rule: distinct_count, column: status, min: 1}
  - {rule: row_count, min: 1}
  - {rule: unique, columns: [order_id]}
