# What every rule makes of time zones, and of the ends of the calendar.
# The format is described in dq_ops/conformance/case.py.
- case: the first and the last day west of Greenwich
  data: {local: ["9999-12-31 23:59:59", "0001-01-01 00:00:00"], utc: ["9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z"]}
  types: {local: timestamp, utc: timestamptz}
  suite: {timezone: America/New_York}
  now: "2026-01-01T00:00:00Z"
  rules:
    - {rule: aggregate, sql: max(CAST("local" AS TIMESTAMPTZ)), min: "2026-01-01"}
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
- case: naive and zoned timestamps, whatever the session's zone
  data:
    naive: ["2026-03-08T02:30:00", "2026-10-25T02:30:00", "2026-03-29T02:30:00", "1500-01-01T00:09:21"]
    zoned: ["2026-03-08T01:30:00+00:00", "2026-10-25T01:30:00+00:00", "2026-03-29T01:30:00+00:00", null]
  types: {naive: timestamp, zoned: timestamptz}
  suite: {timezone: Europe/Paris, where: zoned IS NOT NULL}
  rules:
    - {rule: compare, column: naive, op: "=", other: zoned}
    - {rule: max_value, column: zoned, equals: "2026-10-25T02:30:00"}
    - {rule: min_value, column: naive, equals: "2026-03-08T01:30:00Z"}
    - {rule: expression, sql: hour(zoned) = 2}
    - {rule: in_range, column: zoned, max: "03:00"}
  expect: [{failed: 0}, {status: pass, value: "2026-10-25T01:30:00+00:00"}, {status: pass, value: "2026-03-08T02:30:00"}, {failed: 1}, {failed: 1}]
- case: the last microsecond of the last day
  data: {t: ["9999-12-31 23:59:59.999999"]}
  rules: [{rule: expression, sql: "CAST(CAST(t AS TIMESTAMP) AS DATE) = DATE '9999-12-31'"}]
  expect: [{evaluated: 1, failed: 0}]
- case: durations in a range
  data: {took: [5d, 5d1s, 90m, -1s, null]}
  types: {took: duration}
  rules:
    - {rule: in_range, column: took, max: 5d}
    - {rule: in_range, name: both, column: took, min: 0s, lt: P5D}
    - {rule: in_range, name: above, column: took, gt: 1h30m}
  expect: [{evaluated: 4, failed: 1, expected: <= 5d}, {failed: 3}, {failed: 2}]
- case: durations written as text
  data:
    same: [26h30m, 1d 2.5h, P1DT2H30M, "26:30:00", "1 days 02:30:00", "1 day, 2:30:00.000", 95400s, "2 days -21:30:00"]
    negative: [-1h, -PT60M, "-01:00:00", "-1 days +23:00:00", "-1 day, 23:00:00", null, null, null]
    odd: [P1M, soon, "5", P, "1:30", 2 days, 1w, null]
    n: [1, 2, 3, 4, 5, 6, 7, 8]
  rules:
    - {rule: in_range, column: same, min: 1590m, max: 1590m}
    - {rule: in_range, column: negative, min: -1h, max: -1h}
    - {rule: in_range, column: odd, min: 0s, max: 7d}
    - {rule: in_range, column: n, max: 5d}
  expect: [{status: pass, evaluated: 8}, {status: pass, evaluated: 5}, {evaluated: 7, failed: 5}, {status: error}]
