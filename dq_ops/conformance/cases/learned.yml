# The rules of dq_ops/rules/learned.py.
# The format is described in dq_ops/conformance/case.py.
- case: data classes check lists, layouts and check digits
  data:
    email: [a@example.org, "b@example", "c d@example.org", null]
    iban: [GB82 WEST 1234 5698 7654 32, NO9386011117947, GB82WEST12345698765433, DE8937040044053201300]
    card: [4111 1111 1111 1111, "378282246310005", "4111111111111112", "41"]
    phone: [+47 22 12 34 56, "(212) 555-0101", "+47 1", "+999 12345678"]
    country: [NO, NA, XX, "no"]
    ean: [4006381333931, 96385074, 4006381333932, 1]
  rules:
    - {rule: data_class, column: email, class: email}
    - {rule: data_class, column: iban, class: iban}
    - {rule: data_class, column: card, class: credit_card}
    - {rule: data_class, column: phone, class: phone}
    - {rule: data_class, column: country, class: country}
    - {rule: data_class, column: ean, class: ean}
  expect:
    - {evaluated: 3, failed: 2}
    - {samples: [{iban: DE8937040044053201300}, {iban: GB82WEST12345698765433}]}
    - {samples: [{card: "41"}, {card: "4111111111111112"}]}
    - {samples: [{phone: "+47 1"}, {phone: "+999 12345678"}]}
    - {samples: [{country: XX}, {country: "no"}]}
    - {samples: [{ean: 1}, {ean: 4006381333932}]}
- case: formats and capitals as they are given
  data:
    code: [AB-12, C-3, AB12, ab-12, "31/01/2026"]
    city: [Isle of Man, Ålesund, ÅLESUND, ålesund, New york]
  rules:
    - {rule: format, column: code, formats: [A-9, 9/9/Y]}
    - {rule: format, name: marked, column: code, invalid: a-9}
    - {rule: capitalization, column: city, style: title}
    - {rule: capitalization, name: sentence, column: city, style: sentence}
    - {rule: capitalization, name: upper, column: city, style: upper}
    - {rule: capitalization, name: lower, column: city, style: lower}
  expect: [{failed: 2}, {failed: 1}, {failed: 3}, {failed: 3}, {failed: 4}, {failed: 4}]
- case: missing is written one way
  data:
    mixed: [a, null, "", " ", N/A, b]
    spelt: [a, N/A, N/A, "?", b, c]
    country: [NO, SE, NA, null, DK, FI]
    veneer: [None, Stone, None, null, Brick, Stone]
  rules:
    - {rule: consistent_missing, for_each: "*"}
    - {rule: consistent_missing, name: told, column: mixed, missing_values: [N/A], placeholders: [b]}
  expect: [{failed: 3}, {samples: [{spelt: "?"}]}, {failed: 0}, {failed: 0}, {failed: 3}]
- case: a rule that learns nothing does not pass
  data: {x: [a, B c, "3"], y: [p, q, r]}
  rules:
    - {rule: not_suspect, column: x}
    - {rule: format, column: x, min_values: 1}
    - {rule: data_class, column: x, min_values: 1}
    - {rule: capitalization, column: x, on_empty: fail}
    - {rule: not_suspect, columns: [x, y], min_values: 1}
  expect:
    - {status: skip, message: "nothing was learned: it has 3 values, and `min_values` is 20"}
    - {status: skip}
    - {status: skip}
    - {status: fail}
    - {status: skip, message: "nothing was learned: x does not come close to determining y"}
- case: what is learned is not told
  data:
    secret: [Hemlock, Hemlock, Hemlock, Hemlock, Hemlok, Wolfsbane, Wolfsbane, Wolfsbane, WOLFSBANE, Wolfsbane]
    dose: [31.5, 32.25, 30.0, 33.0, 31.0, 34.5, 32.0, 30.5, 33.5, 31577.0]
  suite: {sensitive: "*"}
  rules:
    - {rule: not_suspect, for_each: "*", min_values: 5}
    - {rule: capitalization, column: secret, min_values: 5}
    - {rule: not_suspect, name: allowed, column: dose, min_values: 5, where: dose < 100 OR secret = 'Hemlok'}
  expect: [{failed: 2}, {failed: 1}, {failed: 1, expected: Title Case}, {status: pass}]
  absent: [Hemlock, olfsbane, OLFSBANE, "31577"]
- case: an established value keeps its own capitals, unless it has a rival
  data:
    make: [Ford, Ford, Ford, Ford, Fiat, Fiat, Fiat, Honda, Honda, Honda, MAZDA, MAZDA, MAZDA, MAZDA, MAZDA, HONDA]
  rules:
    - {rule: capitalization, column: make, min_values: 5}
    - {rule: capitalization, name: spared, column: make, style: title, spare_established: true}
    - {rule: capitalization, name: strict, column: make, style: title}
  expect: [{samples: [{make: HONDA}]}, {failed: 1}, {failed: 6}]
