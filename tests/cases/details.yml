# The corners of each rule. See test_cases.py for the format.
- case: missing values by token and by pattern
  data: {x: [NA, "-999", "-999.0", n/a, "5", " ", null], n: [-999, 1, 1, 1, 1, 1, 1]}
  suite: {missing_values: [NA, -999], missing_pattern: "(?i)N/A"}
  rules:
    - {rule: not_null, column: x}
    - {rule: not_blank, column: x}
    - {rule: is_null, column: n}
    - {rule: not_null, name: own, column: x, missing_values: ["5"]}
    - {rule: expression, sql: x IS NOT NULL}
    - {rule: has_values, column: x}
    - {rule: has_values, name: none, column: x, where: n IS NULL}
  expect: [{failed: 5}, {failed: 6}, {failed: 6}, {failed: 3}, {failed: 5}, {status: pass, value: 2}, {status: fail, value: 0}]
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
- case: patterns on numbers, and lists of patterns
  data: {zip: [12345.0, 123.0, 1.5, null], s: [ab, b, a, c]}
  rules:
    - {rule: matches, column: zip, pattern: '\d{5}|1\.5'}
    - {rule: matches, column: s, pattern: [a, b], partial: true}
    - {rule: matches, name: both, column: s, pattern: [a, b], partial: true, require: all}
    - {rule: not_like, column: s, pattern: [a_, c]}
    - {rule: avg_length, column: s, equals: 1.25}
  expect: [{failed: 1}, {failed: 1}, {failed: 3}, {failed: 2}, {status: pass}]
- case: text is ordered as what most of it is
  data: {a: ["9", "10", x, "2"], b: ["10", "9", "5", "2.0"], d: ["2026-01-02", "2026-01-01T10:00", "2026-01-01", junk], e: ["2026-01-03", "2026-01-01", "2026-01-01", "2026-01-01"]}
  rules:
    - {rule: compare, column: a, op: "<=", other: b}
    - {rule: compare, column: a, op: "=", other: b}
    - {rule: compare, column: d, op: "<=", other: e}
    - {rule: expression, sql: "e - DATE '2026-01-01' < 2"}
    - {rule: expression, sql: "coalesce(a + 0, 1) > 0"}
    - {rule: not_null, column: b, where: a > 100}
    - {rule: mean, column: b, where: a > 1, min: 0}
  expect: [{failed: 2}, {failed: 3}, {failed: 2}, {failed: 1}, {failed: 1}, {evaluated: 1, failed: 1}, {status: fail}]
- case: strict JSON
  data: {x: ['{"a": [1, 2.5e3, "x\"\u00e9", null, {}]}', "7", '"a"', "[1,]", "{a: 1}", NaN, "[1] x", "01", '{"a" 1}', "", "[tru e]", "\"a\nb\""]}
  rules: [{rule: parses_as, column: x, type: json}, {rule: type_share, column: x, type: json, equals: 0.25}]
  expect: [{failed: 9}, {status: pass}]
- case: JSON Schema
  data:
    x:
      - '{"id": 1, "tags": ["ab"], "k/~": null}'
      - '{"id": 2.0, "kind": true}'
      - '{"id": 1.5}'
      - '{"id": "1"}'
      - '{"id": 0}'
      - '{"tags": []}'
      - '{"id": 1, "tags": ["ab", "c"]}'
      - '{"id": 1, "tags": ["ab", null]}'
      - '{"id": 1, "more": 1}'
      - '{"id": 1, "kind": 1}'
      - '{"id": 1, "k/~": 1}'
      - "[1]"
      - "{"
  rules:
    - rule: json_schema
      column: x
      schema:
        type: object
        required: [id]
        additionalProperties: false
        properties:
          id: {type: integer, minimum: 1}
          kind: {enum: [a, true]}
          k/~: {type: "null"}
          tags: {type: array, maxItems: 2, items: {type: string, minLength: 2, pattern: "^a"}}
  expect: [{evaluated: 13, failed: 11}]
- case: JSON Schema on a struct
  data: {x: [{a: 1, b: x, c: null}, {a: null, b: y, c: 1}, {a: 1, b: null, c: null}]}
  not_on: [postgresql]
  rules: [{rule: json_schema, column: x, schema: {required: [a], properties: {b: {type: string}, c: {type: integer}}}}]
  expect: [{failed: 1}]
- case: nested arrays at depth, keys and metrics
  data:
    id: [1, 2, 3]
    order:
      - {items: [{sku: a, parts: [{n: 1}, {n: -1}]}, {sku: z, parts: []}]}
      - {items: [{sku: a, parts: [{n: 5}]}]}
      - {items: [{sku: b, parts: [{n: 3}]}]}
  refs: {skus: {sku: [a, b]}}
  not_on: [postgresql]
  rules:
    - {rule: in_range, column: "order.items[*].parts[*].n", min: 0}
    - {rule: foreign_key, column: "order.items[*].sku", ref: skus, ref_columns: [sku]}
    - {rule: unique, column: "order.items[*].sku"}
    - {rule: mean, column: "order.items[*].parts[*].n", equals: 2}
    - {rule: expression, sql: '"order".items[*].parts[*].n <= id * 2', where: "\"order\".items[*].sku = 'a'"}
    - {rule: not_null, column: order.items.sku}
    - {rule: schema, required: ["order.items[*].sku"], types: {order: struct, order.items: array}}
  expect: [{evaluated: 4, failed: 1}, {evaluated: 4, failed: 1}, {failed: 2}, {status: pass}, {evaluated: 3, failed: 1}, {status: error}, {status: pass}]
  report: {bad_row_count: 2}
- case: a struct is as sensitive as its fields
  data: {user: [{card: CANARY, age: 200}]}
  not_on: [postgresql]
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
- case: the worst groups, missing among them
  data: {g: [a, a, b, b, null, c], x: [1, null, null, null, null, 9]}
  rules:
    - {rule: not_null, column: x, group_by: g, min_pass_rate: 0.5, expected_groups: [a, z]}
    - {rule: mean, column: x, group_by: g, max: 5, where: x IS NOT NULL}
    - {rule: distinct_count, column: x, group_by: g, min: 1}
    - {rule: unique, column: g, group_by: x}
    - {rule: row_count, group_by: g, where: x = 100, equals: 0}
  expect:
    - status: fail
      evaluated: 6
      failed: 4
      groups:
        - {group: {g: z}, absent: true, value: null, evaluated: null, failed: null}
        - {group: {g: b}, absent: false, value: 0.0, evaluated: 2, failed: 2}
        - {group: {g: null}, absent: false, value: 0.0, evaluated: 1, failed: 1}
    - {status: fail, value: 9.0, groups: [{group: {g: c}, absent: false, value: 9.0, evaluated: null, failed: null}]}
    - {status: fail, message: "2 of 4 groups failed; in the worst, distinct count is 0"}
    - {failed: 2}
    - {status: pass}
- case: windows and aggregates stay inside their group and their where
  data: {g: [a, a, a, b, b, b], t: [1, 2, 3, 1, 2, 4], x: [1, 9, 3, 300, 200, 100]}
  rules:
    - {rule: monotonic, column: x, order_by: t, group_by: g}
    - {rule: monotonic, name: skipping, column: x, order_by: t, where: g = 'a' AND t != 2}
    - {rule: monotonic, name: falling, column: x, order_by: t, group_by: g, direction: decreasing}
    - {rule: sequential, column: t, group_by: g}
    - {rule: expression, sql: x <= avg(x), group_by: g}
    - {rule: z_score, column: x, max: 1, group_by: g}
  expect: [{failed: 3}, {evaluated: 2, failed: 0}, {failed: 1}, {failed: 1}, {failed: 2}, {failed: 1}]
- case: steps of days, of floats, and repeats
  data: {d: ["2026-03-28", "2026-03-29", "2026-03-30"], f: [0.1, 0.2, 0.3], n: [1, 1, 2]}
  suite: {timezone: Europe/Paris}
  rules: [{rule: sequential, column: d, step: 1d}, {rule: sequential, column: f, step: 0.1}, {rule: sequential, column: n}]
  expect: [{failed: 0}, {failed: 0}, {evaluated: 3, failed: 1}]
- case: gaps between ranges
  data: {lo: [0, 5, 12, 30], hi: [5, 10, 20, 25]}
  rules:
    - {rule: no_overlap, lower: lo, upper: hi}
    - {rule: no_overlap, name: tight, lower: lo, upper: hi, gaps: forbidden}
    - {rule: no_overlap, name: apart, lower: lo, upper: hi, gaps: required}
  expect: [{failed: 1}, {failed: 2}, {failed: 2}]
- case: sets of values and tied modes
  data: {x: [a, a, b, b, c, null, null, null]}
  rules:
    - {rule: distinct_values, column: x, contains: [a, c]}
    - {rule: distinct_values, name: only, column: x, exactly: [a, b, z]}
    - {rule: most_common, column: x, values: [a, b]}
    - {rule: most_common, name: tied, column: x, values: [a]}
    - {rule: distinct_count, column: x, approx: true, equals: 3}
    - {rule: column_count, equals: 1}
  expect: [{status: pass}, {status: fail, value: 2, samples: [{x: c}]}, {status: pass}, {status: fail, samples: [{x: b}]}, {status: pass}, {status: pass}]
- case: distances between distributions
  # p = (3/4, 1/4) and q = (1/2, 1/2): psi = ln(3) / 4, kl = 3/4 ln(3/2) + 1/4 ln(1/2), chi-square = 1/2 + 1/2.
  data: {x: [a, a, a, b, null], n: [1, 2, 3, 4, null], g: [u, u, v, v, v]}
  refs: {r: {x: [a, b, a, b], n: [3, 4, 5, 6], g: [u, u, v, v]}}
  rules:
    - {rule: distribution, column: x, expected: {a: 1, b: 1}, max: 0.2}
    - {rule: distribution, column: x, expected: {a: 0.5, b: 0.5}, method: kl, max: 1}
    - {rule: distribution, column: x, ref: r, method: chi_square, max: 1.5}
    - {rule: distribution, column: n, ref: r, method: ks, max: 0.4}
    - {rule: distribution, column: n, expected: {2: 1, 4: 1}, method: ks, max: 1}
    - {rule: distribution, column: n, expected: {1: 1, 2: 1, 3: 1, 4: 1}, equals: 0}
    - {rule: distribution, column: x, ref: r, max: 0.1, group_by: g}
    - {rule: distribution, column: x, expected: {a: 1, b: 1}, max: 0.1, group_by: g}
    - {rule: distribution, column: x, ref: r, max: 9, where: n > 9}
  expect:
    - {status: fail, value: 0.27465307216702745}
    - {value: 0.13081203594113697}
    - {value: 1.0}
    - {status: fail, value: 0.5}
    - {value: 0.25}
    - {status: pass}
    - {status: fail, value: 4.604318466406919}  # ln(2) / 2 + 0.4999 ln(5000)
    - {status: fail, value: 4.604318466406919}
    - {status: fail, value: null}
- case: the schema
  data: {id: [1], amt_a: [1.5], amt_b: ["2"], at: ["2026-01-01"]}
  types: {at: date}
  rules:
    - {rule: schema, required: [ID, "amt_*", at], ordered: true, exact: true, types: {id: number, at: date}}
    - {rule: schema, name: types, types: {"amt_*": float}}
    - {rule: schema, name: order, required: [at, id], ordered: true}
    - {rule: schema, name: names, required: [id, gone, "x*"], forbidden: ["*_b"]}
    - {rule: schema, name: exact, required: [id, "amt_?"], exact: true}
  expect: [{status: pass}, {message: "amt_b is text, not float"}, {status: fail}, {value: 3}, {message: at is unexpected}]
- case: the schema of a text file
  csv: "id,price,day,note\n1,1.5,2026-01-01,\n2.5,2,01/02/2026,\n"
  rules: [{rule: schema, types: {id: integer, price: float, day: date, note: integer}}]
  expect: [{status: fail, message: id has 1 value that is not integer; day has 1 value that is not date}]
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
- case: reconcile by group, and against zero
  data: {g: [a, a, b], x: [1, 2, 5]}
  refs: {r: {g: [a, b, c], x: [3, 4, -7]}}
  rules:
    - {rule: reconcile, ref: r, metric: {rule: sum, column: x}, min: 0}
    - {rule: reconcile, ref: r, metric: {rule: sum, column: x}, as: difference, equals: 0, group_by: g}
    - {rule: reconcile, ref: r, metric: {rule: row_count}, min: 1, group_by: g}
    - {rule: reconcile, ref: r, metric: {rule: mean, column: x, where: g = 'a'}, ref_metric: {rule: min_value, column: x}, as: percent, min: 0}
  expect:
    - {status: fail, value: null}
    - {status: fail, message: "2 of 3 groups failed; in the worst, sum_x against r, as a difference, is 1"}
    - {groups: [{group: {g: c}, absent: false, value: 0.0, evaluated: null, failed: null}]}
    - {value: 121.42857142857143}
- case: an allowed empty table is still reconciled
  data: {x: []}
  types: {x: int64}
  refs: {r: {x: [1]}}
  suite: {allow_empty: true}
  rules: [{rule: equals_ref, ref: r}, {rule: reconcile, ref: r, metric: {rule: row_count}, min: 1}, {rule: not_null, column: typo}]
  expect: [{status: fail, failed: 1}, {status: fail}, {status: error}]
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
- case: a broken where of the suite blocks
  data: {x: [1]}
  suite: {where: typo = 1}
  rules: [{rule: not_null, column: x, severity: warn}]
  report: {status: error, blocked: true, row_count: null}
- case: the budget yields to a rule's own threshold
  data: {a: [null, 1, 1, 1], b: [null, 1, 1, 1], c: [1, 1, 1, 1]}
  suite: {max_bad_rate: 0.25}
  rules: [{rule: not_null, column: a}, {rule: not_null, column: b, max_failed: 0}, {rule: not_null, for_each: ["z*"]}]
  expect: [{status: pass, failed: 1}, {status: fail}, {status: error}, {rule: not_empty}, {rule: bad_rate, status: pass, value: 0.25}]
- case: when every rule is skipped the report warns
  data: {x: [null]}
  not_on: [spark]  # its Parquet reader takes a column of no type for integers
  rules: [{rule: in_range, column: x, min: 0}, {rule: unique, column: x}, {rule: time_window, column: x, end: 0d}]
  report: {status: warn, blocked: false}
- case: a where on text that is not what it was first taken for
  data: {ms: ["1700000000000", "500"], o: ["2024-01-01", "2024-01-01"], s: ["2024-02-20", "2024-01-02"], x: [-1, 3]}
  suite: {where: s - o > 30}
  rules: [{rule: in_range, column: x, min: 0, where: try_cast(ms AS BIGINT) > 100}, {rule: not_null, column: x, where: ms > 0 AND s > o}]
  expect: [{evaluated: 1, failed: 1}, {evaluated: 1, failed: 0}]
  report: {row_count: 1, bad_row_count: 1}
- case: digits are never ordered as text
  data: {a: ["9", x, y], b: ["10", x, y], t: ["9:00", "9:30", "11:00"], u: ["10:00", "10:00", "10:00"], d: [31/01/2024, 31/01/2024, 31/01/2024], e: [01/02/2024, 01/02/2024, 01/02/2024]}
  rules: [{rule: compare, column: a, op: ">=", other: b}, {rule: compare, column: t, op: ">", other: u}, {rule: compare, column: d, op: ">", other: e}]
  expect: [{failed: 1}, {failed: 2}, {failed: 3}]
- case: a declared column is a key by its typed value, in refs too
  data: {n: ["1", "01", x], d: [1/2/2024, 01/02/2024, 03/02/2024]}
  refs: {r: {d: [01/2/2024, "2024-02-03"]}}
  suite: {columns: {n: {type: integer}, d: {type: date, format: "%d/%m/%Y"}}}
  rules: [{rule: unique, column: n}, {rule: unique, column: d}, {rule: foreign_key, column: d, ref: r}]
  expect: [{failed: 2}, {failed: 2}, {failed: 0}]
- case: very small and very large floats have a text too
  data: {x: [1.0e-5, 1.5e+20, .inf]}
  rules: [{rule: matches, column: x, pattern: '1e-5|1\.5e20|inf'}]
  expect: [{failed: 0}]
- case: an array does not multiply the rows of another aggregate
  data: {total: [3, 7], q: [[1, 2], [7]]}
  rules: [{rule: aggregate, sql: "sum(total) - sum(q[*])", equals: 0}]
  expect: [{status: pass}]
- case: a narrowed sum of a sensitive column is a cell
  data: {id: [1, 2], pay: [987654, 1]}
  suite: {sensitive: [pay]}
  rules: [{rule: sum, column: pay, group_by: id, max: 5}, {rule: mean, column: pay, where: id = 1, max: 5}]
  report: {blocked: true}
  absent: ["987654"]
- case: equal numbers with decimal commas, and tuples in a subquery
  csv: "a;b\n1,50;1,5\n1.234,5;1234,5\n1;2\n"
  suite: {csv: {decimal: ",", thousands: "."}}
  rules: [{rule: compare, column: a, op: "=", other: b}, {rule: query, sql: "SELECT a FROM data WHERE (a, b) NOT IN (SELECT 1, 2)"}]
  expect: [{failed: 1}, {failed: 2}]
- case: spread beyond what doubles hold
  data: {huge: [1.0, 2.0, 3.0, 4.0, 1.0e+200], ns: [1767225600000000000, 1767225600000000000, 1767225600000000000, 1767225600000000000, 1767225600000000100]}
  rules: [{rule: z_score, for_each: [huge, ns], max: 1.5}, {rule: variance, column: ns, max: 1}]
  expect: [{failed: 1}, {failed: 1}, {value: 2000.0}]
- case: medians at their bound
  data: {m: ["0.1", "0.2"], f: [0.1, 0.1]}
  types: {m: decimal, f: float32}
  rules: [{rule: median, column: m, equals: 0.15}, {rule: median, column: f, equals: 0.1}]
  expect: [{status: pass}, {status: pass}]
- case: listed dates in another format, and a missing pattern on numbers
  data: {t: [01/01/1900, 02/03/2026], d: ["1900-01-01", "2026-03-02"], n: [-999, 1]}
  types: {d: date}
  suite: {missing_pattern: "-9+", columns: {t: {type: date, format: "%d/%m/%Y"}}}
  rules: [{rule: not_in_set, for_each: [t, d], values: [01/01/1900]}, {rule: not_null, column: n}]
  expect: [{failed: 1}, {status: error}, {failed: 1}]
