# The rules of dq_ops/rules/json_schema.py.
# The format is described in dq_ops/conformance/case.py.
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
  rules: [{rule: json_schema, column: x, schema: {required: [a], properties: {b: {type: string}, c: {type: integer}}}}]
  expect: [{failed: 1}]
