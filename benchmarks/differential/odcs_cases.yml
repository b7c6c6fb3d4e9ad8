# Under each mapping, the keys of a table in a contract. Each is run on every table of odcs.py.
logicalType:
  - properties: [{name: drifting, logicalType: integer}]
  - properties: [{name: drifting, logicalType: string}]
  - properties: [{name: sometimes, logicalType: integer}]
  - properties:
      - {name: price, logicalType: number}
      - {name: day, logicalType: date}
      - {name: seen, logicalType: timestamp}
required:
  - properties: [{name: key, physicalName: id, logicalType: integer, required: true}]
  - properties: [{name: code, logicalType: string, required: true}]
unique:
  - properties: [{name: id, logicalType: integer, unique: true}]
  - properties: [{name: code, logicalType: string, unique: true}]
primaryKey:
  - properties: [{name: id, logicalType: integer, primaryKey: true}]
  - properties:
      - {name: id, logicalType: integer, primaryKey: true}
      - {name: code, logicalType: string, primaryKey: true}
enum:
  - properties: [{name: code, logicalType: string, enum: [{value: AB1}, {value: AB2}, {value: AB3}, {value: CD4}]}]
relationships:
  - properties: [{name: id, logicalType: integer, relationships: [{to: customers.id}]}]
  - properties: [{name: id, logicalType: integer}, {name: code, logicalType: string}]
    relationships: [{from: [THIS.id, THIS.code], to: [customers.id, customers.code]}]
minimum, maximum, exclusiveMinimum, exclusiveMaximum:
  - properties: [{name: price, logicalType: number, logicalTypeOptions: {minimum: 0, maximum: 10}}]
  - properties: [{name: price, logicalType: number, logicalTypeOptions: {exclusiveMinimum: 0}}]
  - properties: [{name: price, logicalType: number, logicalTypeOptions: {exclusiveMaximum: 10}}]
  - properties: [{name: day, logicalType: date, logicalTypeOptions: {minimum: "2026-01-01"}}]
minLength, maxLength:
  - properties: [{name: code, logicalType: string, logicalTypeOptions: {minLength: 3}}]
  - properties: [{name: code, logicalType: string, logicalTypeOptions: {maxLength: 3}}]
minItems, maxItems:
  - properties: [{name: tags, logicalType: array, logicalTypeOptions: {minItems: 1}}]
  - properties: [{name: tags, logicalType: array, logicalTypeOptions: {maxItems: 2}}]
  - properties: [{name: tags, logicalType: array, items: {logicalType: string, logicalTypeOptions: {maxLength: 1}}}]
pattern:
  - properties: [{name: code, logicalType: string, logicalTypeOptions: {pattern: '[A-Z]\d'}}]
  - properties: [{name: code, logicalType: string, logicalTypeOptions: {pattern: '^[A-Z]{2}\d$'}}]
nullValues:
  - properties: [{name: id, logicalType: integer, quality: [{metric: nullValues, mustBe: 0}]}]
  - properties: [{name: id, logicalType: integer, quality: [{metric: nullValues, mustBe: 1}]}]
  - properties: [{name: id, logicalType: integer, quality: [{metric: nullValues, mustBeLessThan: 2}]}]
  - properties: [{name: id, logicalType: integer, quality: [{metric: nullValues, mustNotBeBetween: [1, 2]}]}]
  - properties: [{name: id, logicalType: integer, quality: [{metric: nullValues, mustBe: 0, severity: warning}]}]
  - properties: [{name: id, logicalType: integer, quality: [{metric: nullValues, mustBeLessThan: 25, unit: percent}]}]
  - properties:
      - {name: id, logicalType: integer, quality: [{metric: nullValues, mustBeLessOrEqualTo: 25, unit: percent}]}
missingValues:
  - properties:
      - name: code
        logicalType: string
        quality: [{metric: missingValues, arguments: {missingValues: ["", N/A]}, mustBeLessOrEqualTo: 1}]
  - properties:
      - name: code
        logicalType: string
        quality: [{metric: missingValues, arguments: {missingValues: [null, ""]}, mustBeLessThan: 50, unit: percent}]
invalidValues:
  - properties:
      - name: code
        logicalType: string
        quality: [{metric: invalidValues, arguments: {validValues: [AB1, AB2, AB3]}, mustBeLessThan: 2}]
  - properties:
      - name: code
        logicalType: string
        quality: [{metric: invalidValues, arguments: {validValues: [AB1]}, mustBeLessOrEqualTo: 50, unit: percent}]
  - properties:
      - name: code
        logicalType: string
        quality: [{metric: invalidValues, arguments: {pattern: ^AB, validValues: [AB1, CD4]}, mustBeGreaterThan: 2}]
duplicateValues:
  - properties: [{name: id, logicalType: integer, quality: [{metric: duplicateValues, mustBe: 0}]}]
  - properties: [{name: id, logicalType: integer, quality: [{metric: duplicateValues, mustBeLessThan: 2}]}]
  - properties: [{name: id, logicalType: integer, quality: [{metric: duplicateValues, mustBe: 1}]}]
  - quality: [{metric: duplicateValues, arguments: {properties: [id, code]}, mustBe: 0}]
rowCount:
  - quality: [{metric: rowCount, mustBeBetween: [1, 4]}]
  - quality: [{metric: rowCount, mustNotBeBetween: [1, 4]}]
  - quality: [{metric: rowCount, mustBeGreaterThan: 4}]
"type: sql":
  - quality: [{type: sql, query: "SELECT count(*) FROM {object} WHERE price <= 0", mustBe: 0}]
  - quality: [{type: sql, query: "SELECT count(*) FROM {object} WHERE NOT price > 1", mustBeLessThan: 2}]
  - quality: [{type: sql, query: "SELECT count(*) FROM {object} WHERE code LIKE 'AB%'", mustBeGreaterOrEqualTo: 3}]
  - quality: [{type: sql, query: "SELECT avg(price) FROM {object}", mustBeBetween: [1, 5]}]
  - quality: [{type: sql, query: "SELECT max(price) < 10 FROM {object}", mustBe: true}]
  - quality: [{type: sql, query: "SELECT count(*) FROM {object} ANTI JOIN customers USING (id)", mustBe: 0}]
  - quality: [{type: sql, query: "SELECT max(n) FROM (SELECT count(*) AS n FROM {object} GROUP BY id)", mustBe: 1}]
  - properties:
      - name: id
        logicalType: integer
        quality: [{type: sql, query: "SELECT count(DISTINCT {property}) FROM {object}", mustNotBe: 4}]
freshness, latency:
  - properties: [{name: seen, logicalType: timestamp}]
    sla: {property: freshness, value: 2, unit: h, element: THIS.seen}
