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
- case: a schema with choices
  data: {id: [1], note: [x]}
  rules:
    - {rule: schema, name: either_type, types: {id: [text, number]}}
    - {rule: schema, name: neither_type, types: {id: [text, date]}}
    - {rule: schema, name: either_name, any_of: [key, id], allowed: [note, gone], exact: true}
    - {rule: schema, name: neither_name, any_of: [key, code]}
    - {rule: schema, name: not_allowed, required: [id], allowed: [gone], exact: true}
  expect: [{status: pass}, {status: fail}, {status: pass}, {status: fail}, {message: note is unexpected}]
