# What a `where` selects, on a rule or on the suite.
# The format is described in dq_ops/conformance/case.py.
- case: where scopes both counts, and its OR stays inside it
  data: {k: [a, b, c, c], x: [1, -1, -1, null]}
  rules: [{rule: in_range, column: x, min: 0, where: "k = 'a' OR k = 'b'"}]
  expect: [{status: fail, evaluated: 2, failed: 1}]
- case: a where that selects nothing
  data: {k: [JFK], x: [1]}
  rules:
    - {rule: in_range, column: x, min: 0, where: "k = 'jfk'"}
    - {rule: in_range, name: needed, column: x, min: 0, where: "k = 'jfk'", on_empty: fail}
  expect: [{status: skip}, {status: fail}]
- case: a broken where of the suite blocks
  data: {x: [1]}
  suite: {where: typo = 1}
  rules: [{rule: not_null, column: x, severity: warn}]
  report: {status: error, blocked: true, row_count: null}
- case: a where on text that is not what it was first taken for
  data: {ms: ["1700000000000", "500"], o: ["2024-01-01", "2024-01-01"], s: ["2024-02-20", "2024-01-02"], x: [-1, 3]}
  suite: {where: s - o > 30}
  rules: [{rule: in_range, column: x, min: 0, where: try_cast(ms AS BIGINT) > 100}, {rule: not_null, column: x, where: ms > 0 AND s > o}]
  expect: [{evaluated: 1, failed: 1}, {evaluated: 1, failed: 0}]
  report: {row_count: 1, bad_row_count: 1}
- case: of equal neighbours, the one whose where cannot tell is the later
  data: {f: [inf, "0.3", inf, "0.3", "2.5"], n: ["01", "01", "2", "2", "3"]}
  rules: [{rule: sequential, column: n, where: f > 0}]
  expect: [{evaluated: 5, failed: 2, samples: [{n: "01"}, {n: "2"}]}]
  report: {bad_row_count: 2}
- case: a row whose where cannot tell fails a query and a comparison with a ref
  data: {id: [1, 2], size: ["5", huge]}
  refs: {r: {id: [1, 2]}}
  rules:
    - {rule: query, sql: SELECT id FROM data WHERE id < 0, where: size > 1}
    - {rule: equals_ref, ref: r, match_on: id, column: id, where: size > 1}
  expect: [{status: fail}, {status: fail, evaluated: 2, failed: 1}]
