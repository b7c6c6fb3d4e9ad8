# Arrays, structs and maps.
# The format is described in dq_ops/conformance/case.py.
- case: nested elements against their parent
  data:
    parent:
      - {age: 40, children: [{age: 10}]}
      - {age: 35, children: [{age: 7}, {age: 36}, {age: 50}]}
      - {age: 30, children: []}
  rules: [{rule: compare, column: parent.age, op: ">", other: "parent.children[*].age"}]
  expect: [{evaluated: 4, failed: 2}]
  report: {row_count: 3, bad_row_count: 1}
- case: nested arrays at depth, keys and metrics
  data:
    id: [1, 2, 3]
    order:
      - {items: [{sku: a, parts: [{n: 1}, {n: -1}]}, {sku: z, parts: []}]}
      - {items: [{sku: a, parts: [{n: 5}]}]}
      - {items: [{sku: b, parts: [{n: 3}]}]}
  refs: {skus: {sku: [a, b]}}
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
- case: an array does not multiply the rows of another aggregate
  data: {total: [3, 7], q: [[1, 2], [7]]}
  rules: [{rule: aggregate, sql: "sum(total) - sum(q[*])", equals: 0}]
  expect: [{status: pass}]
- case: the order of an object's keys does not matter
  data: {id: [1, 2], v: [{b: 2, a: [{y: 1, x: 2}]}, {b: 3, a: []}]}
  refs: {r: {id: [1, 2], v: [{a: [{x: 2, y: 1}], b: 2}, {a: [], b: 4, c: 1}]}}
  rules: [{rule: equals_ref, ref: r, match_on: id}, {rule: foreign_key, column: v, ref: r}]
  expect: [{evaluated: 2, failed: 1}, {evaluated: 2, failed: 1}]
- case: arrays of values
  data: {id: [1, 2, 3, 4], tags: [[a, b], [null, c, c], [], null]}
  suite: {key: [id]}
  rules:
    - {rule: in_set, column: "tags[*]", values: [a, b]}
    - {rule: not_null, column: "tags[*]"}
    - {rule: length, column: tags, min: 1}
    - {rule: expression, sql: "list_contains(tags, 'a')"}
    - {rule: expression, sql: "tags[-1] = 'b' AND tags[1] = 'a'"}
  expect: [{evaluated: 4, failed: 2}, {evaluated: 5, failed: 1, samples: [{id: 2, "tags[*]": null}]}, {evaluated: 3, failed: 1}, {evaluated: 3, failed: 2}, {failed: 2}]
  report: {bad_row_count: 2}
