- case: the remainder of doubles is that of IEEE 754
  data:
    a: [5.5, -7.5, 1.0e+300, 0.25, 2.5]
    b: [0.05, 2.0, 7.0, -3.0, 1.0]
    fmod: [0.0499999999999997, -1.5, 1.0, 0.25, 0.5]
  rules:
    - {rule: expression, sql: a % b = fmod}
    - {rule: expression, sql: a // b = floor(a // b)}
  expect: [{evaluated: 5, failed: 0}, {evaluated: 5, failed: 0}]
- case: the spread of huge and of tiny numbers
  data: {huge: [1.0e+200, 2.0e+200, 3.0e+200], tiny: [1.0e-200, 3.0e-200, 2.0e-200], big: [1.0e+150, 2.0e+150, 3.0e+150]}
  rules:
    - {rule: correlation, columns: [huge, tiny], min: 0}
    - {rule: stddev, column: huge, min: 0}
    - {rule: variance, for_each: [huge, big], min: 0}
    - {rule: aggregate, sql: stddev(tiny) * 1e200, min: 0}
  expect: [{value: 0.5}, {value: 1.0e+200}, {status: fail, value: null}, {value: 1.0e+300}, {value: 1.0}]
- case: a correlation whose two sums of squares cannot be multiplied
  data: {x: [1.0e+90, 2.0e+90, 3.0e+90], y: [1.0e+90, 3.0e+90, 2.0e+90]}
  rules:
    - {rule: correlation, columns: [x, y], min: 0}
    - {rule: query, sql: "SELECT x FROM data QUALIFY corr(x, y) OVER () BETWEEN 0.49 AND 0.51"}
  expect: [{value: 0.5}, {failed: 3}]
- case: each group of huge numbers has its own scale
  data: {g: [a, a, a, a, b, b, b, b], x: [1.0e+200, 1.0e+200, 1.0e+200, 9.0e+200, 1.0, 1.0, 1.0, 9.0]}
  rules: [{rule: z_score, column: x, max: 1.4, group_by: g}, {rule: stddev, column: x, min: 5, group_by: g}]
  expect: [{failed: 2}, {status: fail, value: 4.0}]
- case: an exponent does not round the other numbers of its column
  data: {x: ["9007199254740993", "1e2", " -1.50E+1 ", ".5e-2"]}
  rules:
    - {rule: in_range, column: x, max: 9007199254740992}
    - {rule: max_value, column: x, max: 9007199254740992}
    - {rule: sum, column: x, equals: "9007199254741078.005"}
  expect: [{failed: 1}, {status: fail}, {status: pass}]
- case: numbers that no one type holds still compare exactly
  data: {x: ["9007199254740993", "9.007199254740992e15", "-1e300", "1e-400", "0"]}
  refs: {r: {x: [9007199254740992, 0]}}
  rules:
    - {rule: in_range, column: x, max: 9007199254740992}
    - {rule: in_set, column: x, values: [9007199254740992, 0]}
    - {rule: foreign_key, column: x, ref: r}
    - {rule: max_value, column: x, max: 9007199254740992}
  expect: [{failed: 1}, {failed: 3}, {failed: 3}, {status: fail}]
- case: the first and the last day west of Greenwich
  data: {local: ["9999-12-31 23:59:59", "0001-01-01 00:00:00"], utc: ["9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z"]}
  types: {local: timestamp, utc: timestamptz}
  suite: {timezone: America/New_York}
  now: "2026-01-01T00:00:00Z"
  rules:
    - {rule: aggregate, sql: max(CAST("local" AS TIMESTAMPTZ)), min: 2026-01-01}
    - {rule: in_range, column: local, lt: "9999-12-31T23:59:59-05:00"}
    - {rule: freshness, column: utc, max_age: 1d}
    - {rule: aggregate, sql: min(CAST(utc AS DATE)), max: 2026-01-01}
    - {rule: aggregate, sql: min(year(utc)), equals: 0}
    - {rule: row_count, where: "CAST(utc AS VARCHAR) = '0000-12-31 19:03:58'", equals: 1}
  expect:
    - {status: pass, value: "9999-12-31T23:59:59-05:00"}
    - {failed: 1, samples: [{local: "9999-12-31T23:59:59"}]}
    - {status: fail, value: 63902822400}
    - {status: pass, value: "0000-12-31"}
    - {status: pass}
    - {status: pass}
- case: the first and the last day east of Greenwich
  data: {text: ["9999-12-31 23:59:59", "0001-01-01 00:00:00"], utc: ["9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z"]}
  types: {utc: timestamptz}
  suite: {timezone: Etc/GMT-9}
  rules:
    - {rule: min_value, column: text, equals: "0001-01-01T00:00:00"}
    - {rule: aggregate, sql: max(CAST(utc AS DATE)), gt: 9999-12-31}
    - {rule: expression, sql: "strftime(utc, '%Y/%m/%d %H') IN ('10000/01/01 08', '0001/01/01 09')"}
  expect: [{status: pass, value: "0001-01-01T00:00:00+09:00"}, {status: pass, value: "10000-01-01"}, {evaluated: 2, failed: 0}]
- case: the order of an object's keys does not matter
  data: {id: [1, 2], v: [{b: 2, a: [{y: 1, x: 2}]}, {b: 3, a: []}]}
  refs: {r: {id: [1, 2], v: [{a: [{x: 2, y: 1}], b: 2}, {a: [], b: 4, c: 1}]}}
  not_on: [postgresql]
  rules: [{rule: equals_ref, ref: r, match_on: id}, {rule: foreign_key, column: v, ref: r}]
  expect: [{evaluated: 2, failed: 1}, {evaluated: 2, failed: 1}]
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
