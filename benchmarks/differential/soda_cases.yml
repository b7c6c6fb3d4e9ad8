# Each case runs on every table of soda.py, and must pass on one and not on another.
sodacl:  # a check of `orders`, or a whole `file`
  - row_count > 0
  - row_count = 4
  - row_count != 4
  - row_count <> 0
  - row_count <= 3
  - row_count between 3 and 6
  - row_count between (3 and 6]
  - row_count between [3 and 6)
  - row_count not between 0 and 4
  - row_count not between (3 and 6)
  - row_count: {warn: when < 6, fail: when = 0}
  - row_count: {warn: when not between 3 and 4, fail: when between (4 and 8)}
  - row_count >= 2: {filter: status = 'open' or amount > 8}
  - missing_count(status) = 0
  - missing_count(status) < 2: {missing values: [N/A, '']}
  - missing_count(amount) <= 1: {missing values: [0, -1]}
  - missing_count(status) = 0: {missing regex: ^N}
  - missing_count(code) = 0: {missing format: negative integer}
  - missing_count(status) > 0
  - missing_count(status) not between 1 and 2
  - missing_count(status): {warn: when != 0, fail: when >= 3, filter: id > 1}
  - missing_count("Order Note") = 0
  - missing_percent(status) = 0
  - missing_percent(status) < 25%
  - missing_percent(status) <= 25 %
  - missing_percent(status) <= 33.33
  - missing_percent(status) between 10 and 33.33
  - missing_percent(status) < 30: {filter: amount > 1}
  - invalid_count(status) = 0: {valid values: [open, shipped]}
  - invalid_count(status) <= 1: {valid values: [open, shipped], missing values: [N/A]}
  - invalid_count(status) = 0: {valid values: [open, shipped], include null: true}
  - invalid_count(status) < 3: {valid values: [open, shipped], include null: true}
  - invalid_count(status) = 0: {invalid values: [lost, OPEN]}
  - invalid_count(amount) = 0: {valid values: [1, 2, 5, 10]}
  - invalid_count(amount) = 0: {valid min: 1, valid max: 10}
  - invalid_count(price) <= 1: {valid min: 2.25}
  - invalid_count(price) = 0: {valid max: 9.5}
  - invalid_count(status) = 0: {valid length: 4}
  - invalid_count(status) = 0: {valid min length: 4, valid max length: 7}
  - invalid_count(status) < 2: {valid max length: 4, invalid values: [lost]}
  - invalid_count(status) = 0: {valid regex: p}
  - invalid_count(status) = 0: {valid regex: '^[a-z]+$', missing regex: '^N|^$'}
  - invalid_count(status) = 0: {invalid regex: /}
  - invalid_count(code) = 0: {valid format: positive integer}
  - invalid_count(code) = 0: {invalid format: negative decimal}
  - invalid_count(code) <= 1: {valid format: decimal, valid min: 0, valid max: 20}
  - invalid_count(status) > 0: {valid values: [open, shipped]}
  - invalid_percent(status) <= 25%: {valid values: [open, shipped]}
  - invalid_percent(status) < 25%: {valid values: [open, shipped]}
  - invalid_percent(amount): {valid min: 1, warn: when > 0, fail: when > 20%}
  - valid_count(status) >= 3: {valid values: [open, shipped], invalid values: [open]}
  - valid_count(status) < 4: {invalid values: [lost], include null: true}
  - duplicate_count(id) = 0
  - duplicate_count(id) <= 1
  - duplicate_count(id) > 0
  - duplicate_count(id, status) = 0
  - duplicate_count(amount, status) < 1: {filter: id > 1}
  - duplicate_count(status) = 0: {missing values: [open]}
  - duplicate_percent(status) < 25%
  - duplicate_percent(id, status) = 0
  - min(amount) >= 0
  - min(amount) > 0
  - min(amount) between -1 and 0
  - min(amount) >= 1: {missing values: [-1]}
  - max(price) < 9.5
  - max(price) >= 9.5
  - max(code) <= 12: {valid format: decimal}
  - avg(amount) between 3 and 5
  - avg(amount) not between 3 and 5
  - avg(amount) > 4: {valid max: 10, filter: id > 1}
  - sum(amount) > 18
  - min_length(status) > 3
  - min_length(status) = 4
  - max_length(status) < 7
  - max_length(status) >= 7
  - avg_length(status) > 4.5
  - stddev(amount) < 4
  - stddev_samp(amount) < 4
  - stddev_pop(amount) < 4
  - variance(amount) < 16
  - var_samp(amount) < 16
  - var_pop(amount) < 16
  - percentile(amount, 0.5) = 2
  - percentile(price, 0.75) < 9.5
  - freshness(ordered) < 1d
  - freshness(ordered) < 23h59m
  - freshness(due) <= 13h
  - freshness(ordered): {warn: when > 1h, fail: when > 1d6h, filter: id > 1}
  - freshness(ordered): {warn: when > 1d}
  - freshness using ordered < 1d
  - values in (amount) must exist in customers (id)
  - values in amount must exist in customers id
  - values in (amount, status) must exist in customers (id, state)
  - values in (amount) must not exist in customers (id)
  - row_count same as customers
  - failed rows: {fail condition: amount < 0 or status = 'lost'}
  - failed rows: {fail condition: amount * price > 20, warn: when > 0, fail: when > 1}
  - failed rows: {fail condition: amount not in (select id from customers)}
  - failed rows: {fail query: select o.id from main.orders o where o.amount < 1}
  - failed rows: {fail query: select id from orders group by id having count(*) > 1}
  - failed rows: {fail query: select id from orders group by id having count(*) > 1, fail: when = 0}
  - failed rows:
      fail query: select orders.id from orders left join customers c on amount = c.id where c.id is null
  - failed rows: {fail query: "select id from customers where id not in (select coalesce(amount, 0) from orders)"}
  - spread < 10: {spread expression: max(amount) - min(amount)}
  - kinds >= 3: {kinds expression: count(distinct status)}
  - lost = 0: {lost query: select count(*) from orders where status = 'lost'}
  - takings > 40: {takings query: select sum(amount * price) as takings from orders}
  - most = 1: {most query: select count(*) from orders group by id order by 1 desc limit 1}
  - repeats = 0: {repeats query: select count(*) from (select id from orders group by id having count(*) > 1) r}
  - share < 30: {share expression: "round(100.0 * count(*) filter (where amount < 1) / nullif(count(*), 0), 1)"}
  - keys > 3: {keys query: with k as (select distinct id from orders) select count(*) from k}
  - file: {checks for orders: [schema: {fail: {when required column missing: [id, secret_key]}}]}
  - schema: {warn: {when forbidden column present: [secret]}}
  - schema: {fail: {when forbidden column present: ['%key']}}
  - schema: {fail: {when wrong column type: {id: bigint, status: varchar, extra: double}}}
  - schema:
      fail:
        when mismatching columns:
          {id: bigint, status: varchar, amount: null, price: double, code: varchar, ordered: timestamp, due: date,
           Order Note: varchar, extra: null}
  - file:
      filter orders [late]: {where: id > 2}
      checks for orders [late]: [missing_count(status) = 0]
  - file:
      filter orders [late]: {where: id > 2}
      filter customers [few]: {where: id < 3}
      checks for orders [late]: ['row_count same as customers [few]']
  - file:
      configurations for orders: {valid values for status: [open], missing values for status: [N/A]}
      checks for orders: [invalid_count(status) = 0: {valid values: [shipped]}]
  - file:
      for each dataset T:
        datasets: [orders, include customers, exclude cust%]
        checks: [row_count > 4]
  - file: {checks: [failed rows: {fail query: select * from orders where amount < 0}]}
  - file:
      variables: {LEAST: '4', STATE: lost}
      checks for orders: ['row_count >= ${LEAST}', failed rows: {fail condition: "status = '${STATE}'"}]

contracts:  # the keys of a contract of `orders`; a check with a `column` goes under that column
  - row_count:
  - row_count: {threshold: {must_be: 4}}
  - row_count: {threshold: {must_not_be: 4, level: warn}}
  - row_count: {threshold: {must_be_between: {greater_than: 3, less_than_or_equal: 6}}}
  - row_count: {threshold: {must_be_not_between: {less_than: 3, greater_than_or_equal: 6}}}
  - row_count: {threshold: {must_be_greater_than_or_equal: 3, additional: {must_be_greater_than: 4, level: warn}}}
  - row_count: {filter: status = 'lost'}
  - {column: status, missing: }
  - {column: status, missing: {missing_values: [N/A], threshold: {must_be_less_than: 2}}}
  - {column: status, missing: {missing_format: {name: n, regex: ^N}}}
  - {column: status, missing: {threshold: {metric: percent, must_be_less_than: 25}}}
  - {column: status, missing: {threshold: {metric: percent, must_be_less_than_or_equal: 25}}}
  - {column: status, missing: {threshold: {metric: percent, must_be: 0}}}
  - {column: status, missing: {threshold: {metric: percent, must_be_greater_than: 25}}}
  - {column: status, missing: {filter: id > 2, threshold: {level: warn}}}
  - {column: status, missing: {column_expression: "nullif(status, 'lost')"}}
  - {column: status, invalid: {valid_values: [open, shipped]}}
  - {column: status, invalid: {valid_values: [open, shipped, null], missing_values: [N/A]}}
  - {column: status, invalid: {invalid_values: [lost]}}
  - {column: status, invalid: {valid_format: {name: n, regex: p}}}
  - {column: status, invalid: {invalid_format: {name: n, regex: /}}}
  - {column: status, invalid: {valid_length: 4}}
  - {column: status, invalid: {valid_min_length: 4, valid_max_length: 7}}
  - {column: amount, invalid: {valid_min: 1, valid_max: 10}}
  - {column: amount, invalid: {valid_min: 1, threshold: {metric: percent, must_be_less_than: 25}}}
  - {column: amount, invalid: {valid_min: 1, invalid_values: [5], threshold: {must_be_less_than: 2}}}
  - {column: amount, invalid: {valid_reference_data: {dataset: shop/main/customers, column: id}}}
  - {column: amount, invalid: {valid_reference_data: {dataset: shop/main/customers, column: id}, filter: price > 1}}
  - column: amount
    invalid:
      valid_reference_data: {dataset: shop/main/customers, column: id}
      threshold: {metric: percent, must_be_less_than: 30}
  - {column: id, duplicate: }
  - {column: status, duplicate: {missing_values: [open]}}
  - {column: status, duplicate: {threshold: {must_be_less_than_or_equal: 2}}}
  - {column: status, duplicate: {threshold: {metric: percent, must_be_less_than: 50}}}
  - duplicate: {columns: [id, status]}
  - duplicate: {columns: [amount, status], threshold: {must_be_less_than: 2}}
  - duplicate: {columns: [amount, status], filter: id > 1, threshold: {metric: percent, must_be_less_than: 10}}
  - {column: amount, aggregate: {function: min, threshold: {must_be_greater_than: 0}}}
  - {column: amount, aggregate: {function: max, threshold: {must_be: 10}}}
  - {column: amount, aggregate: {function: avg, missing_values: [-1, 0], threshold: {must_be_greater_than: 4}}}
  - {column: amount, aggregate: {function: sum, valid_max: 5, threshold: {must_be_greater_than: 18}}}
  - column: amount
    aggregate: {function: sum, valid_max: 5, missing_values: [5, 10], threshold: {must_be_greater_than: 8}}
  - {column: status, aggregate: {function: min_length, threshold: {must_be_greater_than: 3}}}
  - {column: status, aggregate: {function: max_length, threshold: {must_be: 7}}}
  - {column: status, aggregate: {function: avg_length, threshold: {must_be_greater_than: 4.5}}}
  - metric: {expression: max(amount) - min(amount), threshold: {must_be_less_than: 10}}
  - metric: {query: select count(distinct id) from orders, threshold: {must_be_greater_than: 3}}
  - failed_rows: {expression: amount < 1}
  - failed_rows: {expression: amount < 1, filter: id > 1, threshold: {metric: percent, must_be_less_than: 25}}
  - failed_rows: {query: select id from orders group by id having count(*) > 1, filter: id > 100}
  - freshness: {column: ordered, threshold: {must_be_less_than: 24}}
  - freshness: {column: due, threshold: {unit: day, must_be_less_than: 1, level: warn}}
  - file:
      columns: [{name: ordered, data_type: timestamp}]
      checks: [freshness: {column: ordered, threshold: {unit: minute, must_be_less_than_or_equal: 1440}}]
  - file:
      columns: [{name: id, data_type: bigint}, {name: extra, data_type: double}]
      checks: [schema: {allow_extra_columns: true}]
  - file:
      columns: [{name: due}, {name: extra}]
      checks: [schema: {allow_extra_columns: true}]
  - file:
      columns: [{name: id}, {name: extra}, {name: status}, {name: amount}, {name: price}, {name: code},
                {name: ordered}, {name: due}, {name: Order Note}]
      checks: [schema: {allow_other_column_order: true}]
  - file:
      filter: id > 2
      columns: [{name: status, valid_values: [open], missing_values: [N/A], checks: [invalid: {valid_min_length: 4}]}]
  - file:
      variables: {LEAST: {default: 4}, STATE: {default: lost}}
      columns: [{name: amount, checks: [invalid: {valid_max: '${var.LEAST}', filter: "status = '${var.STATE}'"}]}]
      checks: [row_count: {threshold: {must_be_greater_than_or_equal: '${var.LEAST}'}}]
