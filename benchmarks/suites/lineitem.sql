-- The counts and metrics of lineitem.yml as a careful person would write them: one scan, and one group-by.
SELECT
  count(*) - count(l_orderkey), count(*) - count(l_partkey), count(*) - count(l_suppkey),
  count(*) - count(l_quantity), count(*) - count(l_extendedprice), count(*) - count(l_shipdate),
  count(*) - count(l_shipmode), count(*) - count(l_comment),
  count_if(l_quantity NOT BETWEEN 1 AND 50),
  count_if(l_discount NOT BETWEEN 0 AND 0.1),
  count_if(l_tax NOT BETWEEN 0 AND 0.08),
  count_if(l_extendedprice NOT BETWEEN 0 AND 200000),
  count_if(l_linenumber NOT BETWEEN 1 AND 7),
  count_if(l_returnflag NOT IN ('A', 'N', 'R')),
  count_if(l_linestatus NOT IN ('F', 'O')),
  count_if(l_shipmode NOT IN ('AIR', 'FOB', 'MAIL', 'RAIL', 'REG AIR', 'SHIP', 'TRUCK')),
  count_if(l_shipinstruct NOT IN ('COLLECT COD', 'DELIVER IN PERSON', 'NONE', 'TAKE BACK RETURN')),
  count_if(NOT regexp_full_match(l_comment, '[A-Za-z ,.;:!?-]+')),
  count_if(NOT regexp_full_match(l_shipinstruct, '[A-Z ]+')),
  count_if(length(l_comment) NOT BETWEEN 10 AND 44),
  count_if(l_receiptdate <= l_shipdate),
  count_if(l_extendedprice < l_quantity),
  avg(l_quantity), stddev(l_extendedprice), min(l_discount), max(l_tax), sum(l_quantity), count(*),
  count(DISTINCT l_suppkey)
FROM lineitem;

SELECT coalesce(sum(copies), 0), coalesce(sum(copies - 1), 0) -- rows that share a key; the same, less one for each key
FROM (SELECT count(*) AS copies FROM lineitem GROUP BY l_orderkey, l_linenumber HAVING copies > 1);

SELECT count_if(broken OR copies > 1), count_if(broken) -- the bad rows; the same, for the suite without its key
FROM (
  SELECT count(*) OVER (PARTITION BY l_orderkey, l_linenumber) AS copies,
    l_quantity IS NULL OR l_shipmode IS NULL OR l_quantity > 50 OR l_extendedprice < 0 OR l_shipmode = 'DRONE'
      OR l_comment = '#N/A' OR l_receiptdate <= l_shipdate AS broken
  FROM lineitem
)
