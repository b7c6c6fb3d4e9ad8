BEGIN TRANSACTION;
CREATE TABLE dq_memories (
	run INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	value TEXT NOT NULL, 
	waived BOOLEAN NOT NULL, 
	PRIMARY KEY (run, "key"), 
	FOREIGN KEY(run) REFERENCES dq_runs (id) ON DELETE CASCADE
);
CREATE TABLE dq_results (
	run INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	rule TEXT NOT NULL, 
	columns TEXT NOT NULL, 
	dimension TEXT NOT NULL, 
	severity TEXT NOT NULL, 
	status TEXT NOT NULL, 
	value DOUBLE, 
	expected_low DOUBLE, 
	expected_high DOUBLE, 
	evaluated BIGINT, 
	failed BIGINT, 
	waived BOOLEAN NOT NULL, 
	PRIMARY KEY (run, name), 
	FOREIGN KEY(run) REFERENCES dq_runs (id) ON DELETE CASCADE
);
INSERT INTO "dq_results" VALUES(1,'known','in_set','x','validity','error','pass',1.0,NULL,NULL,3,0,0);
INSERT INTO "dq_results" VALUES(1,'not_empty','not_empty','','completeness','error','pass',3.0,NULL,NULL,NULL,NULL,0);
INSERT INTO "dq_results" VALUES(2,'known','in_set','x','validity','error','fail',3.33333333333333314829e-01,NULL,NULL,3,2,1);
INSERT INTO "dq_results" VALUES(2,'not_empty','not_empty','','completeness','error','pass',3.0,NULL,NULL,NULL,NULL,0);
INSERT INTO "dq_results" VALUES(3,'known','in_set','x','validity','error','fail',3.33333333333333314829e-01,NULL,NULL,3,2,1);
INSERT INTO "dq_results" VALUES(3,'not_empty','not_empty','','completeness','error','pass',3.0,NULL,NULL,NULL,NULL,0);
CREATE TABLE dq_runs (
	id INTEGER NOT NULL, 
	suite TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	partition TEXT NOT NULL, 
	sort_key TEXT NOT NULL, 
	partition_at DATETIME, 
	checked_at DATETIME NOT NULL, 
	run_id TEXT NOT NULL, 
	status TEXT NOT NULL, 
	blocked BOOLEAN NOT NULL, 
	row_count BIGINT, 
	bad_row_count BIGINT, 
	report TEXT NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT dq_runs_entry UNIQUE (suite, dataset, partition)
);
INSERT INTO "dq_runs" VALUES(1,'orders','orders','2026-01-01','042026-011-011T00:00:00.00+00:00','2026-01-01 00:00:00.000000','2027-01-01 21:27:52.839323','r1','pass',0,3,0,'{"format_version":1,"suite":"orders","suite_hash":"3292fdb401ff51a7","dataset":"orders","partition":"2026-01-01","run_id":"r1","metadata":{},"engine":"pandas","checked_at":"2027-01-01T21:27:52.839323Z","now":"2027-01-01T21:27:52.839323Z","row_count":3,"bad_row_count":0,"notes":[],"results":[{"name":"known","rule":"in_set","columns":["x"],"dimension":"validity","characteristics":["accuracy","compliance"],"severity":"error","status":"pass","value":1.0,"expected":"one of ''ok''","band":null,"evaluated":3,"failed":0,"groups":[],"waived":null,"message":"0 of 3 rows failed (pass rate 100%)","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null},{"name":"not_empty","rule":"not_empty","columns":[],"dimension":"completeness","characteristics":["completeness"],"severity":"error","status":"pass","value":3,"expected":"at least one row","band":null,"evaluated":null,"failed":null,"groups":[],"waived":null,"message":"it has 3 rows","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null}],"column_types":{"x":"text"},"refs":{},"outputs":{},"status":"pass","blocked":false}');
INSERT INTO "dq_runs" VALUES(2,'orders','orders','2026-01-02','042026-011-012T00:00:00.00+00:00','2026-01-02 00:00:00.000000','2027-01-01 21:27:53.292783','r2','warn',0,3,2,'{"format_version":1,"suite":"orders","suite_hash":"3292fdb401ff51a7","dataset":"orders","partition":"2026-01-02","run_id":"r2","metadata":{},"engine":"pandas","checked_at":"2027-01-01T21:27:53.292783Z","now":"2027-01-01T21:27:53.292783Z","row_count":3,"bad_row_count":2,"notes":[],"results":[{"name":"known","rule":"in_set","columns":["x"],"dimension":"validity","characteristics":["accuracy","compliance"],"severity":"error","status":"fail","value":0.3333333333333333,"expected":"one of ''ok''","band":null,"evaluated":3,"failed":2,"groups":[],"waived":{"rule":"known","partition":null,"reason":"a new code","by":"ana","expires":"2100-01-01T02:00:00+02:00"},"message":"2 of 3 rows failed (pass rate 33.33%)","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null},{"name":"not_empty","rule":"not_empty","columns":[],"dimension":"completeness","characteristics":["completeness"],"severity":"error","status":"pass","value":3,"expected":"at least one row","band":null,"evaluated":null,"failed":null,"groups":[],"waived":null,"message":"it has 3 rows","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null}],"column_types":{"x":"text"},"refs":{},"outputs":{},"status":"warn","blocked":false}');
INSERT INTO "dq_runs" VALUES(3,'orders','orders','2026-01-03','042026-011-013T00:00:00.00+00:00','2026-01-03 00:00:00.000000','2027-01-01 21:27:53.352479','r3','warn',0,3,2,'{"format_version":1,"suite":"orders","suite_hash":"3292fdb401ff51a7","dataset":"orders","partition":"2026-01-03","run_id":"r3","metadata":{},"engine":"pandas","checked_at":"2027-01-01T21:27:53.352479Z","now":"2027-01-01T21:27:53.352479Z","row_count":3,"bad_row_count":2,"notes":[],"results":[{"name":"known","rule":"in_set","columns":["x"],"dimension":"validity","characteristics":["accuracy","compliance"],"severity":"error","status":"fail","value":0.3333333333333333,"expected":"one of ''ok''","band":null,"evaluated":3,"failed":2,"groups":[],"waived":{"rule":"known","partition":null,"reason":"the same code","by":"bo","expires":null},"message":"2 of 3 rows failed (pass rate 33.33%)","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null},{"name":"not_empty","rule":"not_empty","columns":[],"dimension":"completeness","characteristics":["completeness"],"severity":"error","status":"pass","value":3,"expected":"at least one row","band":null,"evaluated":null,"failed":null,"groups":[],"waived":null,"message":"it has 3 rows","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null}],"column_types":{"x":"text"},"refs":{},"outputs":{},"status":"warn","blocked":false}');
CREATE TABLE dq_version (
	version INTEGER NOT NULL
);
INSERT INTO "dq_version" VALUES(1);
CREATE INDEX dq_runs_order ON dq_runs (suite, dataset, sort_key);
CREATE INDEX ix_dq_runs_checked_at ON dq_runs (checked_at);
COMMIT;
