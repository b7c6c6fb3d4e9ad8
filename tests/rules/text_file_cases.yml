# Cases as in dq_ops/conformance/case.py, with a file's text in place of `data`.
- case: a CSV keeps NA and leading zeros, and compares numbers as numbers
  csv: "country,zip,lo,hi\nNA,00501,9,10\nNO,0501,100,20\n,501,1,2\n"
  rules:
    - {rule: not_null, column: country}
    - {rule: matches, column: zip, pattern: '\d{5}'}
    - {rule: unique, column: zip}
    - {rule: compare, column: lo, op: "<", other: hi}
  expect: [{failed: 1}, {failed: 2}, {status: pass}, {evaluated: 3, failed: 1}]
- case: equal numbers with decimal commas, and tuples in a subquery
  csv: "a;b\n1,50;1,5\n1.234,5;1234,5\n1;2\n"
  suite: {csv: {decimal: ",", thousands: "."}}
  rules: [{rule: compare, column: a, op: "=", other: b}, {rule: query, sql: "SELECT a FROM data WHERE (a, b) NOT IN (SELECT 1, 2)"}]
  expect: [{failed: 1}, {failed: 2}]
- case: the schema of a text file
  csv: "id,price,day,note\n1,1.5,2026-01-01,\n2.5,2,01/02/2026,\n"
  rules: [{rule: schema, types: {id: integer, price: float, day: date, note: integer}}]
  expect: [{status: fail, message: id has 1 value that is not integer; day has 1 value that is not date}]
