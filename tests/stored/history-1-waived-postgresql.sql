CREATE TABLE dq_memories (
    run bigint NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    waived boolean NOT NULL
);
CREATE TABLE dq_results (
    run bigint NOT NULL,
    name text NOT NULL,
    rule text NOT NULL,
    columns text NOT NULL,
    dimension text NOT NULL,
    severity text NOT NULL,
    status text NOT NULL,
    value double precision,
    expected_low double precision,
    expected_high double precision,
    evaluated bigint,
    failed bigint,
    waived boolean NOT NULL
);
CREATE TABLE dq_runs (
    id bigint NOT NULL,
    suite text NOT NULL,
    dataset text NOT NULL,
    partition text NOT NULL,
    sort_key text NOT NULL COLLATE pg_catalog."C",
    partition_at timestamp with time zone,
    checked_at timestamp with time zone NOT NULL,
    run_id text NOT NULL,
    status text NOT NULL,
    blocked boolean NOT NULL,
    row_count bigint,
    bad_row_count bigint,
    report text NOT NULL
);
CREATE SEQUENCE dq_runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE dq_runs_id_seq OWNED BY dq_runs.id;
CREATE TABLE dq_version (
    version integer NOT NULL
);
ALTER TABLE ONLY dq_runs ALTER COLUMN id SET DEFAULT nextval('dq_runs_id_seq'::regclass);
INSERT INTO dq_results VALUES (1, 'known', 'in_set', 'x', 'validity', 'error', 'pass', 1, NULL, NULL, 3, 0, false);
INSERT INTO dq_results VALUES (1, 'not_empty', 'not_empty', '', 'completeness', 'error', 'pass', 3, NULL, NULL, NULL, NULL, false);
INSERT INTO dq_results VALUES (2, 'known', 'in_set', 'x', 'validity', 'error', 'fail', 0.3333333333333333, NULL, NULL, 3, 2, true);
INSERT INTO dq_results VALUES (2, 'not_empty', 'not_empty', '', 'completeness', 'error', 'pass', 3, NULL, NULL, NULL, NULL, false);
INSERT INTO dq_results VALUES (3, 'known', 'in_set', 'x', 'validity', 'error', 'fail', 0.3333333333333333, NULL, NULL, 3, 2, true);
INSERT INTO dq_results VALUES (3, 'not_empty', 'not_empty', '', 'completeness', 'error', 'pass', 3, NULL, NULL, NULL, NULL, false);
INSERT INTO dq_runs VALUES (1, 'orders', 'orders', '2026-01-01', '042026-011-011T00:00:00.00+00:00', '2026-01-01 05:30:00+05:30', '2027-01-02 02:57:53.440789+05:30', 'r1', 'pass', false, 3, 0, '{"format_version":1,"suite":"orders","suite_hash":"3292fdb401ff51a7","dataset":"orders","partition":"2026-01-01","run_id":"r1","metadata":{},"engine":"pandas","checked_at":"2027-01-01T21:27:53.440789Z","now":"2027-01-01T21:27:53.440789Z","row_count":3,"bad_row_count":0,"notes":[],"results":[{"name":"known","rule":"in_set","columns":["x"],"dimension":"validity","characteristics":["accuracy","compliance"],"severity":"error","status":"pass","value":1.0,"expected":"one of ''ok''","band":null,"evaluated":3,"failed":0,"groups":[],"waived":null,"message":"0 of 3 rows failed (pass rate 100%)","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null},{"name":"not_empty","rule":"not_empty","columns":[],"dimension":"completeness","characteristics":["completeness"],"severity":"error","status":"pass","value":3,"expected":"at least one row","band":null,"evaluated":null,"failed":null,"groups":[],"waived":null,"message":"it has 3 rows","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null}],"column_types":{"x":"text"},"refs":{},"outputs":{},"status":"pass","blocked":false}');
INSERT INTO dq_runs VALUES (2, 'orders', 'orders', '2026-01-02', '042026-011-012T00:00:00.00+00:00', '2026-01-02 05:30:00+05:30', '2027-01-02 02:57:53.789887+05:30', 'r2', 'warn', false, 3, 2, '{"format_version":1,"suite":"orders","suite_hash":"3292fdb401ff51a7","dataset":"orders","partition":"2026-01-02","run_id":"r2","metadata":{},"engine":"pandas","checked_at":"2027-01-01T21:27:53.789887Z","now":"2027-01-01T21:27:53.789887Z","row_count":3,"bad_row_count":2,"notes":[],"results":[{"name":"known","rule":"in_set","columns":["x"],"dimension":"validity","characteristics":["accuracy","compliance"],"severity":"error","status":"fail","value":0.3333333333333333,"expected":"one of ''ok''","band":null,"evaluated":3,"failed":2,"groups":[],"waived":{"rule":"known","partition":null,"reason":"a new code","by":"ana","expires":"2100-01-01T02:00:00+02:00"},"message":"2 of 3 rows failed (pass rate 33.33%)","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null},{"name":"not_empty","rule":"not_empty","columns":[],"dimension":"completeness","characteristics":["completeness"],"severity":"error","status":"pass","value":3,"expected":"at least one row","band":null,"evaluated":null,"failed":null,"groups":[],"waived":null,"message":"it has 3 rows","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null}],"column_types":{"x":"text"},"refs":{},"outputs":{},"status":"warn","blocked":false}');
INSERT INTO dq_runs VALUES (3, 'orders', 'orders', '2026-01-03', '042026-011-013T00:00:00.00+00:00', '2026-01-03 05:30:00+05:30', '2027-01-02 02:57:53.928359+05:30', 'r3', 'warn', false, 3, 2, '{"format_version":1,"suite":"orders","suite_hash":"3292fdb401ff51a7","dataset":"orders","partition":"2026-01-03","run_id":"r3","metadata":{},"engine":"pandas","checked_at":"2027-01-01T21:27:53.928359Z","now":"2027-01-01T21:27:53.928359Z","row_count":3,"bad_row_count":2,"notes":[],"results":[{"name":"known","rule":"in_set","columns":["x"],"dimension":"validity","characteristics":["accuracy","compliance"],"severity":"error","status":"fail","value":0.3333333333333333,"expected":"one of ''ok''","band":null,"evaluated":3,"failed":2,"groups":[],"waived":{"rule":"known","partition":null,"reason":"the same code","by":"bo","expires":null},"message":"2 of 3 rows failed (pass rate 33.33%)","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null},{"name":"not_empty","rule":"not_empty","columns":[],"dimension":"completeness","characteristics":["completeness"],"severity":"error","status":"pass","value":3,"expected":"at least one row","band":null,"evaluated":null,"failed":null,"groups":[],"waived":null,"message":"it has 3 rows","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null}],"column_types":{"x":"text"},"refs":{},"outputs":{},"status":"warn","blocked":false}');
INSERT INTO dq_version VALUES (1);
SELECT pg_catalog.setval('dq_runs_id_seq', 3, true);
ALTER TABLE ONLY dq_memories
    ADD CONSTRAINT dq_memories_pkey PRIMARY KEY (run, key);
ALTER TABLE ONLY dq_results
    ADD CONSTRAINT dq_results_pkey PRIMARY KEY (run, name);
ALTER TABLE ONLY dq_runs
    ADD CONSTRAINT dq_runs_entry UNIQUE (suite, dataset, partition);
ALTER TABLE ONLY dq_runs
    ADD CONSTRAINT dq_runs_pkey PRIMARY KEY (id);
CREATE INDEX dq_runs_order ON dq_runs USING btree (suite, dataset, sort_key);
CREATE INDEX ix_dq_runs_checked_at ON dq_runs USING btree (checked_at);
ALTER TABLE ONLY dq_memories
    ADD CONSTRAINT dq_memories_run_fkey FOREIGN KEY (run) REFERENCES dq_runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY dq_results
    ADD CONSTRAINT dq_results_run_fkey FOREIGN KEY (run) REFERENCES dq_runs(id) ON DELETE CASCADE;
