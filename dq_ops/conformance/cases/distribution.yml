# The rules of dq_ops/rules/distribution.py.
# The format is described in dq_ops/conformance/case.py.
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
