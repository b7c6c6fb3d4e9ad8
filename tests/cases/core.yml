# Inputs on which data-quality tools have given wrong verdicts, with the right results. See test_cases.py for the format.
- case: NaN is missing, in counts and in metrics
  data: {x: [2.0, .nan, 7.0]}
  rules: [{rule: not_null, column: x}, {rule: max_value, column: x, max: 10}, {rule: in_range, column: x, min: 0, max: 10}]
  expect: [{status: fail, evaluated: 3, failed: 1}, {status: pass, value: 7.0}, {status: pass, evaluated: 2}]
- case: a column of nulls
  data: {x: [null, null, null]}
  types: {x: int64}
  rules: [{rule: not_null, column: x}, {rule: in_range, column: x, min: 0}, {rule: mean, column: x, min: -5}]
  expect: [{status: fail, failed: 3}, {status: skip, evaluated: 0}, {status: fail, value: null}]
- case: a null in another column exempts nothing
  data: {lo: [9, 1, null], hi: [2, 5, 3], note: [null, a, b]}
  rules: [{rule: compare, column: lo, op: "<=", other: hi}]
  expect: [{status: fail, evaluated: 2, failed: 1}]
- case: a null among the allowed values
  data: {x: [1, null, 4]}
  rules: [{rule: in_set, column: x, values: [1, 2, null]}]
  expect: [{status: fail, evaluated: 2, failed: 1}]
- case: an empty table blocks
  data: {x: []}
  types: {x: int64}
  rules: [{rule: not_null, column: x}]
  expect: [{status: skip}, {rule: not_empty, status: fail}]
  report: {blocked: true, status: fail, row_count: 0}
- case: an empty table where that is allowed
  data: {x: []}
  types: {x: int64}
  suite: {allow_empty: true}
  rules: [{rule: mean, column: x, min: 1}, {rule: row_count, where: "x = 3", equals: 0}]
  expect: [{status: skip}, {status: pass, value: 0}]
  report: {blocked: false}
- case: zero is a value
  data: {x: [-3, 3]}
  rules: [{rule: sum, column: x, min: -1, max: 1}]
  expect: [{status: pass, value: 0}]
- case: a pass rate exactly at the threshold passes
  data: {x: [1, 1, 1, 1, 1, 1, 1, null, null, null]}
  rules: [{rule: not_null, column: x, min_pass_rate: 0.7}, {rule: not_null, name: stricter, column: x, max_failed: 2}]
  expect: [{status: pass, failed: 3, value: 0.7}, {status: fail, name: stricter}]
- case: integers beyond 2^53
  data: {x: [9007199254740993, 5]}
  rules: [{rule: max_value, column: x, max: 9007199254740992}, {rule: in_range, column: x, max: 9007199254740992}]
  expect: [{status: fail, value: 9007199254740993}, {status: fail, failed: 1}]
- case: a sum beyond int64
  data: {x: [9000000000000000001, 9000000000000000000]}
  rules: [{rule: sum, column: x, min: 0}]
  expect: [{status: pass, value: 18000000000000000001}]
- case: decimals are exact
  data: {x: ["0.10", "0.20"]}
  types: {x: decimal}
  rules: [{rule: sum, column: x, equals: 0.3}, {rule: mean, column: x, equals: 0.15}]
  expect: [{status: pass}, {status: pass}]
- case: a float32 at its bound
  data: {x: [0.1, 0.05]}
  types: {x: float32}
  rules: [{rule: in_range, column: x, max: 0.1}]
  expect: [{status: pass, evaluated: 2}]
- case: rows are counted, not cells
  data: {a: [null, 2, 3], b: [1, null, 3]}
  rules: [{rule: not_null, columns: [a, b]}, {rule: not_null, name: either, columns: [a, b], require: any}]
  expect: [{status: fail, evaluated: 3, failed: 2}, {status: pass}]
- case: every copy of a duplicate fails
  data: {a: [4, 4, 5, null, null]}
  rules: [{rule: unique, column: a}]
  expect: [{status: fail, evaluated: 3, failed: 2}]
- case: partly missing keys collide
  data: {a: [7, 7, null, null, 8], b: [null, null, null, null, 1]}
  rules: [{rule: unique, columns: [a, b]}]
  expect: [{status: fail, evaluated: 3, failed: 2}]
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
- case: awkward column names
  data: {net.kg: [1, -1], unit cost: [1, 1], "a`b\"c": [null, 1], select: [1, 2]}
  rules:
    - {rule: in_range, column: net.kg, min: 0}
    - {rule: expression, sql: '"unit cost" > "net.kg"'}
    - {rule: not_null, column: "a`b\"c"}
    - {rule: unique, column: select}
  expect: [{failed: 1}, {failed: 1}, {failed: 1}, {status: pass}]
- case: values stay text
  data: {x: ["O'Neil", "a\\b", "${env:HOME}", "'; --", other]}
  rules: [{rule: in_set, column: x, values: ["O'Neil", "a\\b", "${env:HOME}", "'; --"]}]
  expect: [{status: fail, evaluated: 5, failed: 1}]
- case: matches needs the whole value
  data: {x: ["12345", "123456", "12345\n", "x12345", "١٢٣٤٥"]}
  rules: [{rule: matches, column: x, pattern: '\d{5}'}]
  expect: [{status: fail, evaluated: 5, failed: 4}]
- case: not_matches looks anywhere
  data: {x: [tmp_1, a_tmp, ok]}
  rules: [{rule: not_matches, column: x, pattern: "^tmp"}, {rule: not_matches, name: anywhere, column: x, pattern: tmp}]
  expect: [{failed: 1}, {failed: 2}]
- case: length counts code points and passes over nulls
  data: {x: [ab, null, abc, "é😀"]}
  rules: [{rule: length, column: x, min: 2, max: 2}]
  expect: [{status: fail, evaluated: 3, failed: 1}]
- case: unreadable numbers fail
  data: {x: ["10", " 12 ", "1e1", abc, "0x1F", "1_0", null]}
  rules: [{rule: in_range, column: x, min: 0, max: 100}, {rule: mean, column: x, min: 0}]
  expect: [{status: fail, evaluated: 6, failed: 3}, {status: fail}]
- case: expression with nulls and division by zero
  data: {a: [10, 10, null, 1], b: [1, 0, 2, 1]}
  rules: [{rule: expression, sql: "a / b > 5"}]
  expect: [{status: fail, evaluated: 3, failed: 2}]
- case: a broken rule blocks and spoils no other
  data: {x: [1, 2]}
  rules: [{rule: not_null, column: x}, {rule: not_null, column: current_date}, {rule: in_range, column: x, max: 1, severity: warn}]
  expect: [{status: pass}, {status: error}, {status: fail, failed: 1}]
  report: {status: error, blocked: true}
- case: a warning does not block
  data: {x: [1, null]}
  rules: [{rule: not_null, column: x, severity: warn}]
  report: {status: warn, blocked: false, bad_row_count: 0}
- case: foreign key against a ref with nulls and duplicates
  data: {id: [1, 2, 3, null]}
  refs: {parents: {id: [1, 1, null, 2]}}
  rules: [{rule: foreign_key, column: id, ref: parents}]
  expect: [{status: fail, evaluated: 3, failed: 1}]
  report: {row_count: 4}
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
- case: samples hold only the rule's columns and the key
  data: {id: [1, 2], x: [5, 500], card: [CANARY-ONE, CANARY-TWO], note: [CANARY-3, CANARY-4]}
  suite: {key: [id], sensitive: [card]}
  rules: [{rule: in_range, column: x, max: 10}, {rule: length, column: card, max: 3}]
  expect: [{failed: 1, samples: [{id: 2, x: 500}]}, {failed: 2}]
  absent: [CANARY]
- case: a CSV keeps NA and leading zeros, and compares numbers as numbers
  csv: "country,zip,lo,hi\nNA,00501,9,10\nNO,0501,100,20\n,501,1,2\n"
  rules:
    - {rule: not_null, column: country}
    - {rule: matches, column: zip, pattern: '\d{5}'}
    - {rule: unique, column: zip}
    - {rule: compare, column: lo, op: "<", other: hi}
  expect: [{failed: 1}, {failed: 2}, {status: pass}, {evaluated: 3, failed: 1}]
