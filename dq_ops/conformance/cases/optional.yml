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
