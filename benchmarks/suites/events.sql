-- The counts and metrics of events.yml, in its order.
SELECT count(*) - count(kind), count_if(amount NOT BETWEEN 0 AND 1000), count(*) FROM events;

SELECT coalesce(sum(copies), 0), coalesce(sum(copies - 1), 0) -- rows that share a key; the same, less one for each key
FROM (SELECT count(*) AS copies FROM events GROUP BY id HAVING copies > 1);

SELECT count_if(broken OR copies > 1), count_if(broken) -- the bad rows; the same, for the suite without its key
FROM (
  SELECT count(*) OVER (PARTITION BY id) AS copies,
    kind IS NULL OR amount < 0 AS broken
  FROM events
)
