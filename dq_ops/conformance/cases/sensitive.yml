# Which values a report may show.
# The format is described in dq_ops/conformance/case.py.
- case: samples hold only the rule's columns and the key
  data: {id: [1, 2], x: [5, 500], card: [CANARY-ONE, CANARY-TWO], note: [CANARY-3, CANARY-4]}
  suite: {key: [id], sensitive: [card]}
  rules: [{rule: in_range, column: x, max: 10}, {rule: length, column: card, max: 3}]
  expect: [{failed: 1, samples: [{id: 2, x: 500}]}, {failed: 2}]
  absent: [CANARY]
- case: a struct is as sensitive as its fields
  data: {user: [{card: CANARY, age: 200}]}
  suite: {sensitive: [user.card]}
  rules: [{rule: is_null, column: user}, {rule: is_null, column: user.card}, {rule: in_range, column: user.age, max: 120}]
  expect: [{samples: [{user: "***"}]}, {failed: 1}, {samples: [{user.age: 200}]}]
  absent: [CANARY]
- case: a sensitive column's extremes, labels and aliases stay private
  data: {who: [CANARY-A, CANARY-B], pay: [987654, 987655], note: [CANARY-C, CANARY-D]}
  suite: {sensitive: [WHO, "p*"]}
  rules:
    - {rule: max_value, column: pay, max: 1}
    - {rule: quantile, column: pay, q: 0, max: 1}
    - {rule: min_value, column: pay, max: 1, group_by: who}
    - {rule: aggregate, sql: max(pay) + 0, max: 1}
    - {rule: most_common, column: who, values: [x]}
    - {rule: distinct_values, column: who, exactly: [x]}
    - {rule: query, sql: "SELECT upper(who) AS loud, * FROM data"}
    - {rule: expression, sql: pay < 1}
  expect: [{status: fail, value: null}, {status: fail}, {status: fail}, {status: fail}, {status: fail}, {status: fail}, {failed: 2}, {failed: 2}]
  absent: [CANARY, "98765"]
- case: a misspelt sensitive column masks everything
  data: {card: [CANARY]}
  suite: {sensitive: [crad]}
  rules: [{rule: length, column: card, max: 1}]
  expect: [{samples: [{card: "***"}]}]
  absent: [CANARY]
- case: a narrowed sum of a sensitive column is a cell
  data: {id: [1, 2], pay: [987654, 1]}
  suite: {sensitive: [pay]}
  rules: [{rule: sum, column: pay, group_by: id, max: 5}, {rule: mean, column: pay, where: id = 1, max: 5}]
  report: {blocked: true}
  absent: ["987654"]
- case: a rule that the engine refuses spoils no other, and leaks no value
  data: {x: [1.0e+300, 7.0e+300], secret: [CANARY, CANARY]}
  rules: [{rule: not_null, column: x}, {rule: expression, sql: "substr(secret, x) = 'a'"}, {rule: in_range, column: x, max: 2.0e+300}]
  expect: [{status: pass}, {status: error}, {failed: 1}]
  report: {bad_row_count: 1}
  absent: [CANARY]
