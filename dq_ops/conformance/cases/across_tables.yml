# The rules of dq_ops/rules/across_tables.py.
# The format is described in dq_ops/conformance/case.py.
- case: a query for bad rows
  data: {id: [1, 2, 3], total: [5, 6, 7]}
  refs: {lines: {id: [1, 1, 2, 3], amount: [2, 3, 6, 1]}}
  rules:
    - rule: query
      name: totals
      sql: SELECT d.id FROM data d JOIN lines l ON d.id = l.id GROUP BY d.id, d.total HAVING sum(l.amount) <> d.total
  expect: [{status: fail, failed: 1}]
- case: foreign key against a ref with nulls and duplicates
  data: {id: [1, 2, 3, null]}
  refs: {parents: {id: [1, 1, null, 2]}}
  rules: [{rule: foreign_key, column: id, ref: parents}]
  expect: [{status: fail, evaluated: 3, failed: 1}]
  report: {row_count: 4}
- case: keys across types, and joinability
  data: {t: ["1", "01", x, "3", "3"], a: [1, 1, 2, 2, null], b: [null, null, 1, 2, null]}
  refs: {r: {n: [1, 2], t: ["1", "3"], a: [1, 2], b: [null, 1]}}
  rules:
    - {rule: foreign_key, column: t, ref: r}
    - {rule: foreign_key, name: numbers, column: t, ref: r, ref_columns: n}
    - {rule: foreign_key, name: joinable, column: t, ref: r, distinct: true, min_pass_rate: 0.5}
    - {rule: foreign_key, name: filtered, column: t, ref: r, ref_where: n = 1}
    - {rule: foreign_key, columns: [a, b], ref: r}
    - {rule: foreign_key, column: t, ref: unbound}
  expect: [{failed: 2}, {failed: 3}, {status: pass, evaluated: 4, failed: 2}, {failed: 4}, {evaluated: 4, failed: 1}, {status: error}]
- case: equal to a ref
  data: {id: [1, 2, 3, 5, 5], v: [a, x, null, e, e]}
  refs: {r: {id: [1, 2, 3, 4, 5], v: [a, b, null, d, e], w: [a, b, null, d, e]}}
  rules:
    - {rule: equals_ref, ref: r, match_on: id}
    - {rule: equals_ref, name: unpaired, ref: r}
    - {rule: equals_ref, name: forward, ref: r, match_on: id, columns: v, ref_columns: w, direction: data_in_ref}
    - {rule: equals_ref, name: backward, ref: r, direction: ref_in_data}
    - {rule: equals_ref, name: same, ref: r, where: "id IN (1, 3)", ref_where: "id IN (1, 3)"}
  expect: [{evaluated: 6, failed: 4}, {evaluated: 7, failed: 5}, {evaluated: 5, failed: 3}, {evaluated: 5, failed: 2}, {status: pass}]
  report: {bad_row_count: 3}
- case: the shapes of a query
  data: {id: [1, 2, 2, 4], x: ["10", "9", "1", "5"], bad: ["1", x, "1", "1"]}
  refs: {r: {id: [1, 2, 3], y: [10, 10, 0]}}
  rules:
    - {rule: query, sql: "WITH s AS (SELECT id, sum(x) AS total FROM data GROUP BY ALL) SELECT id FROM s LEFT JOIN r USING (id) WHERE total IS DISTINCT FROM y"}
    - {rule: query, sql: SELECT id FROM data EXCEPT SELECT id FROM r}
    - {rule: query, sql: SELECT * FROM data d WHERE NOT EXISTS (SELECT 1 FROM r WHERE r.id = d.id)}
    - {rule: query, sql: SELECT id FROM r ANTI JOIN data USING (id)}
    - {rule: query, sql: SELECT x FROM data QUALIFY row_number() OVER (PARTITION BY id ORDER BY x) > 1}
    - {rule: query, sql: SELECT x FROM data WHERE x > (SELECT avg(y) FROM r) ORDER BY x DESC LIMIT 1}
    - {rule: query, sql: "SELECT DISTINCT id, count(*) OVER (PARTITION BY id) AS n FROM data", max_failed: 3}
    - {rule: query, sql: SELECT id FROM r WHERE id / y > 1}
    - {rule: query, sql: SELECT id FROM data WHERE bad < 0}
    - {rule: query, sql: "SELECT a.id FROM data a, r b WHERE a.id = b.id AND a.x < b.y UNION ALL SELECT 0"}
  expect:
    - {samples: [{id: 4}]}
    - {samples: [{id: 4}]}
    - {failed: 1, samples: []}
    - {samples: [{id: 3}]}
    - {samples: [{x: "9"}]}
    - {samples: [{x: "10"}]}
    - {status: pass, failed: 3}
    - {samples: [{id: 3}]}
    - {status: fail, message: bad has 1 unreadable value}
    - {failed: 3}
  report: {bad_row_count: 0}
- case: SQL reads nothing else and writes nothing
  data: {x: [1]}
  rules:
    - {rule: query, sql: "SELECT * FROM read_csv('other.csv')"}
    - {rule: query, sql: "SELECT * FROM 'other.csv'"}
    - {rule: query, sql: SELECT * FROM information_schema.tables}
    - {rule: query, sql: DELETE FROM data}
    - {rule: query, sql: SELECT 1; SELECT 2}
    - {rule: query, sql: SELECT x INTO other FROM data}
    - {rule: query, sql: SELECT x FROM data USING SAMPLE 0}
    - {rule: expression, sql: x IN (SELECT 1)}
    - {rule: expression, sql: "getenv('HOME') IS NOT NULL"}
    - {rule: expression, sql: x}
    - {rule: expression, sql: "x = :unset"}
    - {rule: not_null, column: x, where: true) OR (true}
    - {rule: aggregate, sql: x + sum(x), min: 0}
  expect: [&error {status: error}, *error, *error, *error, *error, *error, *error, *error, *error, *error, *error, *error, *error]
- case: equal to a ref within a tolerance
  data: {id: [1, 2, 3, 4, 5, 5], x: [10.005, 20.006, null, 0.001, 7.001, 7.002], s: [a, b, c, d, e, e]}
  refs: {r: {id: [1, 2, 3, 4, 5, 6], x: [10.0, 20.0, null, null, 7.0, 1.0], s: [a, b, c, d, e, f]}}
  rules:
    - {rule: equals_ref, ref: r, match_on: id, tolerance: 0.005}
    - {rule: equals_ref, name: forward, ref: r, match_on: id, tolerance: 0.005, direction: data_in_ref}
    - {rule: equals_ref, name: backward, ref: r, match_on: id, tolerance: 0.005, direction: ref_in_data}
    - {rule: equals_ref, name: wide, ref: r, match_on: id, tolerance: 1, where: id < 4, ref_where: id < 4}
  expect: [{evaluated: 7, failed: 5}, {evaluated: 6, failed: 4}, {evaluated: 6, failed: 3}, {status: pass, evaluated: 3}]
  report: {bad_row_count: 4}
- case: a tolerance is for numbers, and not for keys, codes or words
  data: {id: [1, 2, 3, 4, 5, 6, 7, 7, 8], t: ["1.004", "2.006", "0501", same, one, "12345678901234567891", "1", "2", "5"]}
  refs: {r: {id: [1, 2, 3, 4, 5, 6, 7, 7, 9], t: ["1", "2", "501", same, other, "12345678901234567890", "2", "1", "5"]}}
  rules:
    - {rule: equals_ref, ref: r, match_on: id, tolerance: 0.005, direction: data_in_ref}
    - {rule: equals_ref, name: wide, ref: r, match_on: id, tolerance: 1, direction: data_in_ref}
  expect: [{evaluated: 9, failed: 5}, {evaluated: 9, failed: 3}]
- case: equal to a ref as sets of rows
  data: {id: [1, 1, 1, 2, 3]}
  refs: {r: {id: [1, 2, 2, 4]}}
  rules:
    - {rule: equals_ref, ref: r, distinct: true}
    - {rule: equals_ref, name: shared, ref: r, distinct: true, where: id < 3, ref_where: id < 3}
  expect: [{evaluated: 4, failed: 2}, {status: pass, evaluated: 2}]
  report: {bad_row_count: 1}
