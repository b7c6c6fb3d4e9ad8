# Where DuckDB, Spark and PostgreSQL disagree if left to themselves. See test_cases.py for the format.
- case: NaN is not hidden by Parquet's statistics
  data: {x: [1.0, .nan, 2.0], y: [1, null, 1]}
  suite: {where: x IS NULL OR x > 5}
  rules: [{rule: not_null, column: y}, {rule: max_value, column: x, max: 9}]
  expect: [{evaluated: 1, failed: 1}, {status: fail, value: null}]
- case: NaN is not above zero, and spoils no mean
  data: {x: [-1.0, .nan, -3.0]}
  rules: [{rule: row_count, where: x > 0, equals: 0}, {rule: mean, column: x, max: 0}]
  expect: [{status: pass}, {value: -2.0}]
- case: infinity is a value, but no metric
  data: {x: [1.0, .inf, 3.0]}
  rules:
    - {rule: in_range, column: x, max: 1.0e+308}
    - {rule: mean, column: x, min: 0}
    - {rule: stddev, column: x, min: 0}
    - {rule: max_value, column: x, min: 0}
    - {rule: min_value, column: x, min: 0}
    - {rule: parses_as, column: x, type: number}
    - {rule: z_score, column: x, max: 9}
  expect:
    - {failed: 1, samples: [{x: inf}]}
    - {status: fail, value: null}
    - {status: fail, value: null}
    - {status: fail, value: null}
    - {status: pass, value: 1.0}
    - {failed: 1}
    - {failed: 1}
- case: float32 is compared as float32 and summed as double
  data: {x: [0.1, 16777216.0, 1.0, 1.0]}
  types: {x: float32}
  rules:
    - {rule: in_range, column: x, gt: 0.1}
    - {rule: in_set, column: x, values: [0.1, 1]}
    - {rule: min_value, column: x, equals: 0.1}
    - {rule: sum, column: x, gt: 16777218}
  expect: [{failed: 1}, {failed: 1}, {status: pass, value: 0.1}, {status: pass}]
- case: integers beyond 2^53 against floats, exponents and text
  data: {n: [9007199254740993, 1], f: [9007199254740992.0, 1.0], t: ["9007199254740993", "1"]}
  rules:
    - {rule: expression, sql: n <= 9.007199254740992e15}
    - {rule: compare, column: n, op: "=", other: f}
    - {rule: in_range, column: t, max: 9007199254740992}
    - {rule: sum, column: t, equals: 9007199254740994}
    - {rule: in_range, column: n, min: 1.5, max: 1.0e+30}
  expect: [{failed: 1}, {failed: 1}, {failed: 1}, {status: pass}, {failed: 1}]
- case: integer arithmetic does not wrap
  data: {a: [9000000000000000000, 2]}
  rules: [{rule: expression, sql: a + a > 0 AND a * 3 > a}, {rule: mean, column: a, equals: 4500000000000000001}]
  expect: [{failed: 0}, {status: pass}]
- case: the mean of decimals is not rounded
  data: {x: ["0.0001", "0.0000", "0.0000"]}
  types: {x: decimal}
  rules: [{rule: mean, column: x, gt: 0.0000333333333333, lt: 0.0000333333333334}, {rule: in_range, column: x, max: 0.00009}]
  expect: [{status: pass}, {failed: 1}]
- case: decimals in text are exact
  data: {price: ["0.10", "0.20"], n: ["3", "3"], off: ["0.15", "0.15"], total: ["0.255", "0.51"], fine: ["0.1000000000000000001", "0.1"]}
  rules:
    - {rule: sum, column: price, equals: 0.3}
    - {rule: expression, sql: price * n * (1 - "off") = total}
    - {rule: in_range, column: fine, max: 0.1}
  expect: [{status: pass}, {failed: 0}, {failed: 1}]
- case: division by zero fails the row unless it is guarded
  data: {a: [1, 0, 6], b: [0, 0, 2]}
  rules:
    - {rule: expression, sql: a / b >= 0}
    - {rule: expression, sql: "coalesce(a % b, 0) >= 0"}
    - {rule: expression, sql: b = 0 OR a / b = 3}
    - {rule: expression, sql: CASE WHEN b = 0 THEN true ELSE a / b = 3 END}
    - {rule: expression, sql: "coalesce(a / nullif(b, 0), 3) = 3"}
  expect: [{failed: 2}, {failed: 2}, {failed: 0}, {failed: 0}, {failed: 0}]
- case: text to integer
  data: {x: ["1e3", "1.5", "0x1F", "1_000", " +7 ", "99999999999999999999999", ""]}
  rules: [{rule: parses_as, column: x, type: integer}, {rule: expression, sql: CAST(x AS INTEGER) > 0}]
  expect: [{failed: 5}, {failed: 6}]
- case: text to double
  data: {x: ["1d", "1_000", inf, NaN, "1e999", "1e-999", ".5", "5.", "-1E+2", "١"]}
  rules: [{rule: parses_as, column: x, type: number}, {rule: in_range, column: x, min: -100, max: 5}]
  expect: [{failed: 6}, {failed: 6}]
- case: text to date
  data: {x: ["2024", epoch, "2024-02-30", "2023-02-29", "1900-02-29", "2000-02-29", "2024-2-1", "0000-01-01", "2024-02-01T00:00"]}
  rules: [{rule: parses_as, column: x, type: date}, {rule: in_range, column: x, min: "2000-02-29"}]
  expect: [{failed: 8}, {failed: 7}]
- case: the forms of an ISO timestamp
  data:
    x: ["2026-03-01T12:00", "2026-03-01 12:00:00", "2026-03-01T11:00Z", "2026-03-01T16:30:00+05:30", "2026-03-01T06:00:00-0500",
        "2026-03-01 11:00:00.000000000 +00", "2026-03-01T12:00:00.0000004", "2026-03-01T24:00:00", "2026-03-01T12"]
  suite: {timezone: Europe/Paris}
  rules: [{rule: in_range, column: x, min: "2026-03-01T11:00:00Z", max: "2026-03-01T12:00:00"}]
  expect: [{failed: 2, samples: [{x: "2026-03-01T12"}, {x: "2026-03-01T24:00:00"}]}]
- case: strptime with a literal T, a short year and names
  data: {a: ["2026-01-02T03:04:05", "2026-01-02T03:04:05x"], b: ["01/01/70", "31/12/68"], c: ["2 jan 2026 12:05 AM", "2 Jan 2026 1:05 pm"]}
  suite:
    columns:
      a: {type: timestamp, format: "%Y-%m-%dT%H:%M:%S"}
      b: {type: date, format: "%d/%m/%y"}
      c: {type: timestamp, format: "%d %b %Y %I:%M %p"}
  rules:
    - {rule: in_range, column: a, min: "2026-01-02T03:04:05"}
    - {rule: min_value, column: b, equals: "1970-01-01"}
    - {rule: max_value, column: b, equals: "2068-12-31"}
    - {rule: min_value, column: c, equals: "2026-01-02T00:05:00"}
    - {rule: max_value, column: c, equals: "2026-01-02T13:05:00"}
  expect: [{failed: 1}, {status: pass}, {status: pass}, {status: pass}, {status: pass}, {rule: parses_as, columns: [a], failed: 1}]
- case: anchors and classes in patterns
  data: {x: ["a\n", "a\r", "é", "a\u00a0", "a\u2028", "😀", "A_1", "a\x0b"]}
  rules:
    - {rule: matches, name: dollar, column: x, pattern: "^a$", partial: true}
    - {rule: matches, name: word, column: x, pattern: '\w+'}
    - {rule: matches, name: space, column: x, pattern: 'a\s'}
    - {rule: matches, name: dot, column: x, pattern: "a."}
    - {rule: matches, name: one, column: x, pattern: '[^\d]'}
    - {rule: matches, name: folded, column: x, pattern: "(?i)a_1|É"}
    - {rule: matches, name: counted, column: x, pattern: '[\s\S]{2,600}'}
    - {rule: expression, sql: "regexp_matches(x, 'a$')"}
  expect: [{failed: 8}, {failed: 7}, {failed: 5}, {failed: 4}, {failed: 6}, {failed: 6}, {failed: 2}, {failed: 8}]
- case: variables and backslashes in SQL stay text
  data: {x: ["${env:HOME}", 'a\b', 'a\\b', "50%", "{t}"]}
  params: {p: "${env:HOME}", q: 'a\b', r: "' OR true --"}
  rules:
    - {rule: expression, sql: "x IN ('${env:HOME}', 'a\\b', '{t}')"}
    - {rule: expression, sql: "x = :p OR x = :q OR x = :r"}
    - {rule: expression, sql: "x LIKE 'a\\b'"}
    - {rule: expression, sql: "x LIKE '%!%' ESCAPE '!'"}
    - {rule: like, column: x, pattern: ['%\%', 'a\\_']}
  expect: [{failed: 2}, {failed: 3}, {failed: 4}, {failed: 4}, {failed: 3}]
- case: trim, case and order
  data: {x: ["\u00a0a", " a ", "ß", "B"], y: [a, a, a, a]}
  rules:
    - {rule: expression, sql: trim(x) = 'a'}
    - {rule: expression, sql: upper(x) = 'SS'}
    - {rule: compare, column: x, op: "<", other: y}
  expect: [{failed: 3}, {failed: 3}, {failed: 2}]
- case: naive and zoned timestamps, whatever the session's zone
  data:
    naive: ["2026-03-08T02:30:00", "2026-10-25T02:30:00", "2026-03-29T02:30:00", "1500-01-01T00:09:21"]
    zoned: ["2026-03-08T01:30:00+00:00", "2026-10-25T01:30:00+00:00", "2026-03-29T01:30:00+00:00", null]
  types: {naive: timestamp, zoned: timestamptz}
  not_on: [pandas]
  suite: {timezone: Europe/Paris, where: zoned IS NOT NULL}
  rules:
    - {rule: compare, column: naive, op: "=", other: zoned}
    - {rule: max_value, column: zoned, equals: "2026-10-25T02:30:00"}
    - {rule: min_value, column: naive, equals: "2026-03-08T01:30:00Z"}
    - {rule: expression, sql: hour(zoned) = 2}
    - {rule: in_range, column: zoned, max: "03:00"}
  expect: [{failed: 0}, {status: pass, value: "2026-10-25T01:30:00+00:00"}, {status: pass, value: "2026-03-08T02:30:00"}, {failed: 1}, {failed: 1}]
- case: quantiles of decimals
  data: {x: ["0.0001", "0.0002"]}
  types: {x: decimal}
  rules: [{rule: median, column: x, gt: 0.0001}, {rule: median, name: near, column: x, approx: true, min: 0.0001, max: 0.0002}]
  expect: [{value: 0.00015}, {status: pass}]
- case: a constant has no spread
  data: {x: [0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1]}
  rules: [{rule: stddev, column: x, equals: 0}, {rule: z_score, column: x, max: 0.5}, {rule: entropy, column: x, equals: 0}]
  expect: [{status: pass}, {failed: 0}, {status: pass}]
- case: distinct keys and NOT IN with nulls
  data: {a: [1, 1, 2, null], b: [null, null, 1, null]}
  refs: {r: {a: [1, null]}}
  rules:
    - {rule: distinct_count, columns: [a, b], equals: 2}
    - {rule: query, sql: SELECT a FROM data WHERE a NOT IN (SELECT a FROM r)}
    - {rule: expression, sql: "a NOT IN (2, NULL)"}
    - {rule: foreign_key, column: a, ref: r}
  expect: [{status: pass}, {failed: 1, samples: [{a: 2}]}, {evaluated: 3, failed: 1}, {failed: 1}]
- case: counts over no rows are zero
  data: {x: [1]}
  suite: {where: x = 2}
  rules: [{rule: aggregate, sql: count_if(x > 0), equals: 0}, {rule: distinct_count, column: x, equals: 0}, {rule: sum, column: x, min: 0}]
  expect: [{status: pass}, {status: pass}, {status: fail, value: null}, {rule: not_empty, status: fail}]
- case: columns that differ only in case
  data: {a: [1, 1], A: [1, null], " b ": [null, 2]}
  not_on: [spark]  # its Parquet reader refuses the file; test_spark.py has the same as a frame
  rules: [{rule: not_null, column: a}, {rule: not_null, column: A}, {rule: not_null, column: B}]
  expect: [{failed: 0}, {failed: 1}, {failed: 1}]
- case: a missing column resolves to nothing else
  data: {x: [1]}
  rules:
    - {rule: expression, sql: t IS NOT NULL}
    - {rule: expression, sql: data IS NOT NULL}
    - {rule: expression, sql: c0 IS NOT NULL}
    - {rule: expression, sql: '"current_date" IS NOT NULL'}
    - {rule: expression, sql: '"status" IS NOT NULL'}
  expect: [{status: error}, {status: error}, {status: error}, {status: error}, {status: error}]
- case: arrays of values
  data: {id: [1, 2, 3, 4], tags: [[a, b], [null, c, c], [], null]}
  suite: {key: [id]}
  rules:
    - {rule: in_set, column: "tags[*]", values: [a, b]}
    - {rule: not_null, column: "tags[*]"}
    - {rule: length, column: tags, min: 1}
    - {rule: expression, sql: "list_contains(tags, 'a')"}
    - {rule: expression, sql: "tags[-1] = 'b' AND tags[1] = 'a'"}
  expect: [{evaluated: 4, failed: 2}, {evaluated: 5, failed: 1, samples: [{id: 2, "tags[*]": null}]}, {evaluated: 3, failed: 1}, {evaluated: 3, failed: 2}, {failed: 2}]
  report: {bad_row_count: 2}
- case: a rule that the engine refuses spoils no other, and leaks no value
  data: {x: [1.0e+300, 7.0e+300], secret: [CANARY, CANARY]}
  not_on: [spark]  # it gives NULL where the others raise
  rules: [{rule: not_null, column: x}, {rule: expression, sql: "substr(secret, x) = 'a'"}, {rule: in_range, column: x, max: 2.0e+300}]
  expect: [{status: pass}, {status: error}, {failed: 1}]
  report: {bad_row_count: 1}
  absent: [CANARY]
- case: a time with no seconds and an offset in hours
  data: {t: ["2024-02-29T10:00+01", "2024-02-29 09:00:00", " 2024-02-29 10:00:00.0000001 +0100 ", "2024-02-29 09:00"], d: [" 2024-02-29 ", "2024-02-29", "2024-02-29  ", null]}
  suite: {columns: {d: {type: date}}}
  rules: [{rule: in_range, column: t, min: "2024-02-29T09:00:00Z", max: "2024-02-29T09:00:00Z"}, {rule: in_set, column: d, values: ["2024-02-29"]}]
  expect: [{evaluated: 4, failed: 0}, {evaluated: 3, failed: 0}]
- case: the last microsecond of the last day
  data: {t: ["9999-12-31 23:59:59.999999"]}
  rules: [{rule: expression, sql: "CAST(CAST(t AS TIMESTAMP) AS DATE) = DATE '9999-12-31'"}]
  expect: [{evaluated: 1, failed: 0}]
