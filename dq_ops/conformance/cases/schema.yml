# The rules of dq_ops/rules/schema.py.
# The format is described in dq_ops/conformance/case.py.
- case: the schema
  data: {id: [1], amt_a: [1.5], amt_b: ["2"], at: ["2026-01-01"]}
  types: {at: date}
  rules:
    - {rule: schema, required: [ID, "amt_*", at], ordered: true, exact: true, types: {id: number, at: date}}
    - {rule: schema, name: types, types: {"amt_*": float}}
    - {rule: schema, name: order, required: [at, id], ordered: true}
    - {rule: schema, name: names, required: [id, gone, "x*"], forbidden: ["*_b"]}
    - {rule: schema, name: exact, required: [id, "amt_?"], exact: true}
  expect: [{status: pass}, {message: "amt_b is text, not float"}, {status: fail}, {value: 3}, {message: at is unexpected}]
