# The rules of dq_ops/rules/values.py.
# The format is described in dq_ops/conformance/case.py.
- case: z-score, and an aggregate inside an expression
  data: {x: [1, 1, 1, 1, 1, 1, 1, 1, 1, 50]}
  rules: [{rule: z_score, column: x, max: 2}, {rule: expression, sql: "x < 3 * avg(x)"}]
  expect: [{failed: 1}, {failed: 1}]
- case: integers in text
  data: {x: ["7", "-7", "1.5", "0x1F", "1_000", seven]}
  rules: [{rule: parses_as, column: x, type: integer}]
  expect: [{evaluated: 6, failed: 4}]
- case: dates in text
  data: {x: ["29/02/2024", "30/02/2024", "2024-02-01", "01/02/2024 junk"]}
  rules: [{rule: parses_as, column: x, type: date, format: "%d/%m/%Y"}]
  expect: [{evaluated: 4, failed: 3}]
- case: a null among the allowed values
  data: {x: [1, null, 4]}
  rules: [{rule: in_set, column: x, values: [1, 2, null]}]
  expect: [{status: fail, evaluated: 2, failed: 1}]
- case: length counts code points and passes over nulls
  data: {x: [ab, null, abc, "é😀"]}
  rules: [{rule: length, column: x, min: 2, max: 2}]
  expect: [{status: fail, evaluated: 3, failed: 1}]
- case: sets of other types and of tuples
  data: {t: ["1", "01", "true", x], n: [1, 2, 3, 4], b: [true, false, true, null], d: ["2026-01-01", "2026-01-02", null, null]}
  types: {d: date}
  rules:
    - {rule: in_set, column: t, values: ["1", true]}
    - {rule: in_set, name: as_number, column: t, values: [1]}
    - {rule: in_set, column: n, values: ["1", 2.0, 3.5, x]}
    - {rule: in_set, column: b, values: [true]}
    - {rule: in_set, column: d, values: ["2026-01-01"]}
    - {rule: in_set, columns: [t, n], values: [["1", 1], [x, 3], ["01", 2]]}
    - {rule: not_in_set, columns: [t, n], values: [[x, 4]]}
  expect: [{failed: 2}, {failed: 2}, {failed: 2}, {failed: 1}, {failed: 1}, {failed: 2}, {failed: 1}]
- case: strict JSON
  data: {x: ['{"a": [1, 2.5e3, "x\"\u00e9", null, {}]}', "7", '"a"', "[1,]", "{a: 1}", NaN, "[1] x", "01", '{"a" 1}', "", "[tru e]", "\"a\nb\""]}
  rules: [{rule: parses_as, column: x, type: json}, {rule: type_share, column: x, type: json, equals: 0.25}]
  expect: [{failed: 9}, {status: pass}]
- case: spread beyond what doubles hold
  data: {huge: [1.0, 2.0, 3.0, 4.0, 1.0e+200], ns: [1767225600000000000, 1767225600000000000, 1767225600000000000, 1767225600000000000, 1767225600000000100]}
  rules: [{rule: z_score, for_each: [huge, ns], max: 1.5}, {rule: variance, column: ns, max: 1}]
  expect: [{failed: 1}, {failed: 1}, {value: 2000.0}]
- case: listed dates in another format, and a missing pattern on numbers
  data: {t: [01/01/1900, 02/03/2026], d: ["1900-01-01", "2026-03-02"], n: [-999, 1]}
  types: {d: date}
  suite: {missing_pattern: "-9+", columns: {t: {type: date, format: "%d/%m/%Y"}}}
  rules: [{rule: not_in_set, for_each: [t, d], values: [01/01/1900]}, {rule: not_null, column: n}]
  expect: [{failed: 1}, {status: error}, {failed: 1}]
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
- case: a time with no seconds and an offset in hours
  data: {t: ["2024-02-29T10:00+01", "2024-02-29 09:00:00", " 2024-02-29 10:00:00.0000001 +0100 ", "2024-02-29 09:00"], d: [" 2024-02-29 ", "2024-02-29", "2024-02-29  ", null]}
  suite: {columns: {d: {type: date}}}
  rules: [{rule: in_range, column: t, min: "2024-02-29T09:00:00Z", max: "2024-02-29T09:00:00Z"}, {rule: in_set, column: d, values: ["2024-02-29"]}]
  expect: [{evaluated: 4, failed: 0}, {evaluated: 3, failed: 0}]
