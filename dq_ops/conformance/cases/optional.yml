- case: an optional rule is skipped only for want of its own column
  data: {id: [1, 2, 3], price: [5, -1, null]}
  rules:
    - {rule: in_range, column: discount, min: 0, optional: true}
    - {rule: in_range, column: price, min: 0, optional: true}
    - {rule: mean, column: discount, min: 0, optional: true}
    - {rule: not_null, for_each: [id, note, "x*"], optional: true}
    - {rule: unique, columns: [a, b], optional: true}
  expect:
    - {status: skip, message: "the rule is optional, and there is no column 'discount'"}
    - {status: fail, failed: 1}
    - {status: skip}
    - {name: not_null_id, status: pass}
    - {name: not_null_note, status: skip}
    - {status: skip, message: "the rule is optional, and there is no column 'x*'"}
    - {status: skip}
  report: {bad_row_count: 1}
- case: optional may name the column to go by
  data: {id: [1, 2, 3], price: [5, -1, null]}
  rules:
    - {rule: expression, sql: discount < price, optional: [discount]}
    - {rule: expression, sql: price > 0, optional: [price]}
    - {rule: not_null, column: discount, optional: [price]}
  expect: [{status: skip}, {status: fail, failed: 1}, {status: error}]
- case: a metric may skip where it has no values
  data: {g: [a, a, b, c], x: [1.0, 3.0, null, 9.0]}
  rules:
    - {rule: mean, name: none, column: x, max: 5, where: g = 'b', on_empty: skip}
    - {rule: mean, name: by_default, column: x, max: 5, where: g = 'b'}
    - {rule: mean, name: groups, column: x, max: 5, group_by: g, on_empty: skip}
    - {rule: sum, name: sums, column: x, min: 1, group_by: g, on_empty: skip, where: x > 0}
    - {rule: row_count, name: no_groups, min: 1, group_by: g, where: g = 'z', on_empty: skip}
    - {rule: min_value, name: some, column: x, min: 2, on_empty: skip}
  expect: [{status: skip}, {status: fail}, {status: fail, failed_groups: 1}, {status: pass}, {status: skip}, {status: fail}]
- case: a query may run on an empty table
  data: {id: []}
  types: {id: int64}
  refs: {r: {id: [1]}}
  suite: {allow_empty: true}
  rules:
    - {rule: query, name: skipped, sql: SELECT r.id FROM r ANTI JOIN data d ON r.id = d.id}
    - {rule: query, name: run, sql: SELECT r.id FROM r ANTI JOIN data d ON r.id = d.id, on_empty: run}
  expect: [{status: skip}, {status: fail, failed: 1}]
- case: optional excuses no other absence
  data: {id: [1, 2, 3], price: [5, -1, null]}
  rules:
    - {rule: not_null, columns: [price, discount], optional: true}
    - {rule: compare, column: price, op: ">", other: cost, optional: true}
    - {rule: not_null, column: id, where: kind = 'a', optional: true}
    - {rule: unique, column: id, group_by: [shop], optional: true}
    - {rule: foreign_key, column: id, ref: unbound, optional: true}
    - {rule: not_null, column: "price[*]", optional: true}
    - {rule: not_null, column: price.net, optional: true}
    - {rule: not_null, column: "pr*", optional: true}
  expect: [{status: error}, {status: error}, {status: error}, {status: error}, {status: error}, {status: error}, {status: error}, {status: error}]
