# The rules of dq_ops/rules/across_rows.py.
# The format is described in dq_ops/conformance/case.py.
- case: order follows order_by, not storage
  data: {t: [3, 1, 2, 4], x: [5, 1, 5, 4]}
  rules:
    - {rule: monotonic, column: x, order_by: t, direction: increasing}
    - {rule: monotonic, name: strictly, column: x, order_by: t, direction: increasing, strict: true}
  expect: [{failed: 1}, {failed: 2}]
- case: a clock change is no gap
  data: {at: ["2026-03-29T01:00:00", "2026-03-29T03:00:00", "2026-03-29T05:00:00"]}
  types: {at: timestamp}
  suite: {timezone: Europe/Paris}
  rules: [{rule: sequential, column: at, step: 1h}]
  expect: [{status: fail, failed: 1}]
- case: one long range overlaps two later ones
  data: {lo: [0, 2, 5, 10], hi: [10, 3, 6, 12]}
  rules: [{rule: no_overlap, lower: lo, upper: hi}]
  expect: [{status: fail, failed: 2}]
- case: functional dependency
  data: {zip: [a, a, b, b], city: [X, Y, Z, Z]}
  rules: [{rule: functional_dependency, columns: [zip], determines: [city]}]
  expect: [{evaluated: 4, failed: 2}]
- case: every copy of a duplicate fails
  data: {a: [4, 4, 5, null, null]}
  rules: [{rule: unique, column: a}]
  expect: [{status: fail, evaluated: 3, failed: 2}]
- case: partly missing keys collide
  data: {a: [7, 7, null, null, 8], b: [null, null, null, null, 1]}
  rules: [{rule: unique, columns: [a, b]}]
  expect: [{status: fail, evaluated: 3, failed: 2}]
- case: steps of days, of floats, and repeats
  data: {d: ["2026-03-28", "2026-03-29", "2026-03-30"], f: [0.1, 0.2, 0.3], n: [1, 1, 2]}
  suite: {timezone: Europe/Paris}
  rules: [{rule: sequential, column: d, step: 1d}, {rule: sequential, column: f, step: 0.1}, {rule: sequential, column: n}]
  expect: [{failed: 0}, {failed: 0}, {evaluated: 3, failed: 1}]
- case: gaps between ranges
  data: {lo: [0, 5, 12, 30], hi: [5, 10, 20, 25]}
  rules:
    - {rule: no_overlap, lower: lo, upper: hi}
    - {rule: no_overlap, name: tight, lower: lo, upper: hi, gaps: forbidden}
    - {rule: no_overlap, name: apart, lower: lo, upper: hi, gaps: required}
  expect: [{failed: 1}, {failed: 2}, {failed: 2}]
- case: a declared column is a key by its typed value, in refs too
  data: {n: ["1", "01", x], d: [1/2/2024, 01/02/2024, 03/02/2024]}
  refs: {r: {d: [01/2/2024, "2024-02-03"]}}
  suite: {columns: {n: {type: integer}, d: {type: date, format: "%d/%m/%Y"}}}
  rules: [{rule: unique, column: n}, {rule: unique, column: d}, {rule: foreign_key, column: d, ref: r}]
  expect: [{failed: 2}, {failed: 2}, {failed: 0}]
- case: unique over all columns
  data: {a: [1, 1, 1, 2, 2, null, null, 3], b: [x, x, y, null, null, z, z, x], c: [1.5, 1.5, 1.5, 2.5, 2.5, 0.5, 1.0, 1.5]}
  rules:
    - {rule: unique, columns: ["*"]}
    - {rule: unique, name: of_some, columns: ["*"], where: a > 2}
  expect: [{name: unique_all_columns, columns: [], evaluated: 8, failed: 4}, {status: pass, evaluated: 1}]
  report: {bad_row_count: 4}
