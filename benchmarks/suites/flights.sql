-- The counts and metrics of flights.yml, in its order.
SELECT
  count(*) - count(dep_time), count(*) - count(arr_delay), count(*) - count(tailnum),
  count(*) - count(carrier), count(*) - count(time_hour),
  count_if(month NOT BETWEEN 1 AND 12),
  count_if(day NOT BETWEEN 1 AND 31),
  count_if(dep_time NOT BETWEEN 0 AND 2359),
  count_if(dep_delay NOT BETWEEN -60 AND 600),
  count_if(distance NOT BETWEEN 1 AND 5000),
  count_if(time_hour::TIMESTAMPTZ NOT BETWEEN '2013-01-01T00:00:00Z' AND '2200-01-01T00:00:00Z'),
  count_if(origin NOT IN ('EWR', 'JFK', 'LGA')),
  count_if(carrier NOT IN ('9E', 'AA', 'AS', 'B6', 'DL', 'EV', 'F9', 'FL', 'HA', 'MQ', 'UA', 'US', 'VX', 'WN', 'YV')),
  count_if(NOT regexp_full_match(tailnum, 'N[0-9A-Z]{2,5}')),
  count_if(NOT regexp_full_match(dest, '[A-Z]{3}')),
  count_if(length(carrier) <> 2),
  count_if(distance <= air_time),
  avg(dep_delay), count(*)
FROM flights;

SELECT coalesce(sum(copies), 0), coalesce(sum(copies - 1), 0) -- rows that share a key; the same, less one for each key
FROM (SELECT count(*) AS copies FROM flights GROUP BY time_hour, carrier, flight HAVING copies > 1);

SELECT count_if(broken OR copies > 1), count_if(broken) -- the bad rows; the same, for the suite without its key
FROM (
  SELECT count(*) OVER (PARTITION BY time_hour, carrier, flight) AS copies,
    dep_time IS NULL OR arr_delay IS NULL OR tailnum IS NULL OR dep_time > 2359 OR dep_delay > 600 OR carrier = 'OO'
      OR tailnum NOT LIKE 'N%' OR distance <= air_time AS broken
  FROM flights
)
