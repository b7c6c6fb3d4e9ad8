# The rules of dq_ops/rules/freshness.py.
# The format is described in dq_ops/conformance/case.py.
- case: freshness in the suite's zone
  data: {at: ["2026-03-01T12:00:00"]}
  types: {at: timestamp}
  suite: {timezone: Asia/Tokyo}
  now: "2026-03-01T06:00:00+00:00"
  rules: [{rule: freshness, column: at, max_age: 4h}, {rule: freshness, name: tighter, column: at, max_age: 2h}]
  expect: [{status: pass}, {status: fail}]
- case: a far-future value does not make a table fresh
  data: {at: ["2026-01-01T00:00:00+00:00", "2099-12-31T00:00:00+00:00"]}
  types: {at: timestamptz}
  now: "2026-03-01T06:00:00+00:00"
  rules: [{rule: freshness, column: at, max_age: 1d}]
  expect: [{status: fail}]
- case: a date is fresh until the end of its day
  data: {d: ["2026-03-01"], t: ["2026-03-01"], bad: [soon]}
  types: {d: date}
  suite: {timezone: Asia/Tokyo}
  now: "2026-03-01T16:00:00+00:00"
  refs: {source: {d: ["2026-03-03"]}}
  rules:
    - {rule: freshness, column: d, max_age: 1h}
    - {rule: freshness, column: t, max_age: 59m}
    - {rule: freshness, column: bad, max_age: 100d}
    - {rule: latency, column: d, ref: source, max_lag: 1d}
    - {rule: time_window, column: d, start: -1d, end: 0d}
    - {rule: expression, sql: d = current_date - 1 AND t < now() - INTERVAL 1 DAY}
  expect: [{status: pass, value: 3600}, {status: fail}, {status: fail}, {status: fail, value: 172800}, {failed: 1}, {failed: 0}]
