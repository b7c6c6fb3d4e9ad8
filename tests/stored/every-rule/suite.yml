# A rule of each kind that merges. The states beside this file hold monday.csv under each rule as it stands here, and
# under each again with a `where` and a `group_by`.
name: every_rule
timezone: America/New_York
where: id > 0
missing_values: [NA]
sensitive: [mail]
max_bad_rate: 1
rules:
  - {rule: not_null, column: price}
  - {rule: is_null, column: note}
  - {rule: not_blank, column: note}
  - {rule: has_values, column: note}
  - {rule: in_set, column: shop, values: [north]}
  - {rule: not_in_set, column: count, values: [2, 7]}
  - {rule: in_range, column: count, min: 2, lt: 7}
  - {rule: in_range, column: price, gt: 1.25}
  - {rule: in_range, column: sold, max: "2026-01-05T22:00:00"}
  - {rule: length, column: note, max: 3}
  - {rule: parses_as, column: note, type: integer}
  - {rule: matches, column: note, pattern: '[a-z]+'}
  - {rule: not_matches, column: note, pattern: '\d'}
  - {rule: like, column: note, pattern: "a%"}
  - {rule: not_like, column: note, pattern: "%b"}
  - {rule: json_schema, column: note, schema: {type: integer}}
  - {rule: data_class, column: mail, class: email}
  - {rule: format, column: note, formats: [a]}
  - {rule: capitalization, column: note, style: lower}
  - {rule: compare, column: count, op: "<", other: price}
  - {rule: expression, sql: count * price < 12 AND count % 2 = 0}
  - {rule: expression, sql: count < avg(count)}
  - {rule: time_window, column: sold, start: -1d}
  - {rule: time_window, column: sold, relative_to: day, end: 20h}
  - {rule: unique, column: count}
  - {rule: unique, column: mail}
  - {rule: functional_dependency, column: count, determines: shop}
  - {rule: foreign_key, column: count, ref: source}
  - {rule: z_score, column: price, max: 1}
  - {rule: not_constant, column: count}
  - {rule: row_count, min: 1}
  - {rule: column_count, min: 1}
  - {rule: schema, types: {count: integer}}
  - {rule: min_value, column: price, min: 2}
  - {rule: max_value, column: sold, max: 2026-01-06}
  - {rule: sum, column: count, max: 3}
  - {rule: mean, column: price, max: 2}
  - {rule: variance, column: count, max: 1}
  - {rule: stddev, column: price, max: 0.1}
  - {rule: correlation, columns: [count, price], min: 0.99}
  - {rule: median, column: count, approx: true, max: 1}
  - {rule: quantile, column: count, q: 1, approx: true, max: 1}
  - {rule: avg_length, column: note, max: 1}
  - {rule: value_share, column: count, values: [2], max: 0.1}
  - {rule: type_share, column: note, type: integer, max: 0.1}
  - {rule: aggregate, sql: sum(count) / max(price) + stddev(count), max: 1}
  - {rule: distinct_count, column: count, max: 1}
  - {rule: distinct_count, column: note, approx: true, max: 1}
  - {rule: distinctness, column: count, max: 0.1}
  - {rule: uniqueness, column: count, max: 0.1}
  - {rule: unique_value_ratio, column: count, max: 0.1}
  - {rule: entropy, column: count, max: 0.1}
  - {rule: mutual_information, columns: [count, note], max: 0.1}
  - {rule: distinct_values, column: count, exactly: [2, 3]}
  - {rule: most_common, column: count, values: [7]}
  - {rule: freshness, column: sold, max_age: 1h}
  - {rule: latency, column: sold, ref: source, max_lag: 1h}
  - {rule: reconcile, ref: source, metric: {rule: sum, column: count}, max: 1}
  - {rule: anomaly, metric: {rule: mean, column: count}}
  - {rule: distribution, column: count, snapshot: {kind: numbers, counts: [[2, 3], [7, 1]]}, max: 0.1}
  - {rule: pass_rate, of: {rule: in_range, column: count, min: 2, lt: 7}, min: 0.5}
