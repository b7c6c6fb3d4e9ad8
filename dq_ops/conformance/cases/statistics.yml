# The rules of dq_ops/rules/statistics.py.
# The format is described in dq_ops/conformance/case.py.
- case: quantiles interpolate and variance is the sample's
  data: {x: [1, 2, 3, 10]}
  rules:
    - {rule: median, column: x, min: 0}
    - {rule: quantile, column: x, q: 0.9, min: 0}
    - {rule: variance, column: x, min: 0}
    - {rule: variance, name: of_population, column: x, population: true, min: 0}
  expect: [{value: 2.5}, {value: 7.9}, {value: 16.666666666666668}, {value: 12.5}]
- case: a constant has no correlation
  data: {a: [0.1, 0.1, 0.1], b: [1.0, 2.0, 4.0], c: [2.0, 4.0, 8.0]}
  rules:
    - {rule: correlation, columns: [a, b], min: -1}
    - {rule: correlation, columns: [b, c], min: 0.99}
    - {rule: not_constant, column: a}
  expect: [{status: fail, value: null}, {status: pass, value: 1.0}, {status: fail}]
- case: zero is a value
  data: {x: [-3, 3]}
  rules: [{rule: sum, column: x, min: -1, max: 1}]
  expect: [{status: pass, value: 0}]
- case: a sum beyond int64
  data: {x: [9000000000000000001, 9000000000000000000]}
  rules: [{rule: sum, column: x, min: 0}]
  expect: [{status: pass, value: 18000000000000000001}]
- case: decimals are exact
  data: {x: ["0.10", "0.20"]}
  types: {x: decimal}
  rules: [{rule: sum, column: x, equals: 0.3}, {rule: mean, column: x, equals: 0.15}]
  expect: [{status: pass}, {status: pass}]
- case: medians at their bound
  data: {m: ["0.1", "0.2"], f: [0.1, 0.1]}
  types: {m: decimal, f: float32}
  rules: [{rule: median, column: m, equals: 0.15}, {rule: median, column: f, equals: 0.1}]
  expect: [{status: pass}, {status: pass}]
- case: the spread of huge and of tiny numbers
  data: {huge: [1.0e+200, 2.0e+200, 3.0e+200], tiny: [1.0e-200, 3.0e-200, 2.0e-200], big: [1.0e+150, 2.0e+150, 3.0e+150]}
  rules:
    - {rule: correlation, columns: [huge, tiny], min: 0}
    - {rule: stddev, column: huge, min: 0}
    - {rule: variance, for_each: [huge, big], min: 0}
    - {rule: aggregate, sql: stddev(tiny) * 1e200, min: 0}
  expect: [{value: 0.5}, {value: 1.0e+200}, {status: fail, value: null}, {value: 1.0e+300}, {value: 1.0}]
- case: a correlation whose two sums of squares cannot be multiplied
  data: {x: [1.0e+90, 2.0e+90, 3.0e+90], y: [1.0e+90, 3.0e+90, 2.0e+90]}
  rules:
    - {rule: correlation, columns: [x, y], min: 0}
    - {rule: query, sql: "SELECT x FROM data QUALIFY corr(x, y) OVER () BETWEEN 0.49 AND 0.51"}
  expect: [{value: 0.5}, {failed: 3}]
- case: quantiles of decimals
  data: {x: ["0.0001", "0.0002"]}
  types: {x: decimal}
  rules: [{rule: median, column: x, gt: 0.0001}, {rule: median, name: near, column: x, approx: true, min: 0.0001, max: 0.0002}]
  expect: [{value: 0.00015}, {status: pass}]
- case: a constant has no spread
  data: {x: [0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1]}
  rules: [{rule: stddev, column: x, equals: 0}, {rule: z_score, column: x, max: 0.5}, {rule: entropy, column: x, equals: 0}]
  expect: [{status: pass}, {failed: 0}, {status: pass}]
- case: counts over no rows are zero
  data: {x: [1]}
  suite: {where: x = 2}
  rules: [{rule: aggregate, sql: count_if(x > 0), equals: 0}, {rule: distinct_count, column: x, equals: 0}, {rule: sum, column: x, min: 0}]
  expect: [{status: pass}, {status: pass}, {status: fail, value: null}, {rule: not_empty, status: fail}]
