# The rules of dq_ops/rules/patterns.py.
# The format is described in dq_ops/conformance/case.py.
- case: matches needs the whole value
  data: {x: ["12345", "123456", "12345\n", "x12345", "١٢٣٤٥"]}
  rules: [{rule: matches, column: x, pattern: '\d{5}'}]
  expect: [{status: fail, evaluated: 5, failed: 4}]
- case: not_matches looks anywhere
  data: {x: [tmp_1, a_tmp, ok]}
  rules: [{rule: not_matches, column: x, pattern: "^tmp"}, {rule: not_matches, name: anywhere, column: x, pattern: tmp}]
  expect: [{failed: 1}, {failed: 2}]
- case: patterns on numbers, and lists of patterns
  data: {zip: [12345.0, 123.0, 1.5, null], s: [ab, b, a, c]}
  rules:
    - {rule: matches, column: zip, pattern: '\d{5}|1\.5'}
    - {rule: matches, column: s, pattern: [a, b], partial: true}
    - {rule: matches, name: both, column: s, pattern: [a, b], partial: true, require: all}
    - {rule: not_like, column: s, pattern: [a_, c]}
    - {rule: avg_length, column: s, equals: 1.25}
  expect: [{failed: 1}, {failed: 1}, {failed: 3}, {failed: 2}, {status: pass}]
- case: very small and very large floats have a text too
  data: {x: [1.0e-5, 1.5e+20, .inf]}
  rules: [{rule: matches, column: x, pattern: '1e-5|1\.5e20|inf'}]
  expect: [{failed: 0}]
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
