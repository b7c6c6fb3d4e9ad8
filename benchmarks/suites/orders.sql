-- The counts and metrics of orders.yml, in its order.
SELECT
  count(*) - count(order_id), count(*) - count(email), count(*) - count(amount),
  count(*) - count(placed_at), count(*) - count(is_gift),
  count_if(amount NOT BETWEEN 0.01 AND 5000),
  count_if(items NOT BETWEEN 1 AND 20),
  count_if(placed_at::TIMESTAMPTZ NOT BETWEEN '2024-01-01T00:00:00Z' AND '2026-01-01T00:00:00Z'),
  count_if(currency NOT IN ('CHF', 'EUR', 'GBP', 'USD')),
  count_if(status NOT IN ('cancelled', 'delivered', 'paid', 'shipped')),
  count_if(NOT regexp_full_match(order_id, '[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}')),
  count_if(NOT regexp_full_match(email, '[a-z0-9._]+@[a-z0-9.-]+[.][a-z]{2,}')),
  count_if(length(note) NOT BETWEEN 1 AND 120),
  count_if(length(customer) NOT BETWEEN 3 AND 60),
  count_if(amount < discount),
  avg(amount), sum(discount), count(DISTINCT status), count(*)
FROM orders;

SELECT coalesce(sum(copies), 0), coalesce(sum(copies - 1), 0) -- rows that share a key; the same, less one for each key
FROM (SELECT count(*) AS copies FROM orders GROUP BY order_id HAVING copies > 1);

SELECT count_if(broken OR copies > 1), count_if(broken) -- the bad rows; the same, for the suite without its key
FROM (
  SELECT count(*) OVER (PARTITION BY order_id) AS copies,
    email IS NULL OR email NOT LIKE '%@%' OR is_gift IS NULL OR amount < 0 OR placed_at < '2000' OR currency = 'eur'
      OR length(note) > 120 AS broken
  FROM orders
)
