BEGIN TRANSACTION;
CREATE TABLE dq_memories (
	run INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	value TEXT NOT NULL, 
	waived BOOLEAN NOT NULL, 
	PRIMARY KEY (run, "key"), 
	FOREIGN KEY(run) REFERENCES dq_runs (id) ON DELETE CASCADE
);
INSERT INTO "dq_memories" VALUES(1,'row_count:172c97741047','2',0);
INSERT INTO "dq_memories" VALUES(1,'distribution:bd68ba896c30','{"format_version": 1, "kind": "categories", "counts": [[204.0, 2.0]]}',0);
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
INSERT INTO "dq_results" VALUES(1,'rows','anomaly','','accuracy','error','skip',2.0,NULL,NULL,NULL,NULL,0);
INSERT INTO "dq_results" VALUES(1,'distribution_x_psi','distribution','x','consistency','error','skip',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "dq_results" VALUES(1,'not_empty','not_empty','','completeness','error','pass',2.0,NULL,NULL,NULL,NULL,0);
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
INSERT INTO "dq_runs" VALUES(1,'orders','orders','1','011',NULL,'2026-12-31 23:38:10.160495','r1','warn',0,2,0,'{"format_version":1,"suite":"orders","suite_hash":"58415ec0580da249","dataset":"orders","partition":"1","run_id":"r1","metadata":{},"engine":"pandas","checked_at":"2026-12-31T23:38:10.160495Z","now":"2026-12-31T23:38:10.160495Z","row_count":2,"bad_row_count":0,"notes":[],"results":[{"name":"rows","rule":"anomaly","columns":[],"dimension":"accuracy","characteristics":["accuracy","consistency","compliance"],"severity":"error","status":"skip","value":2,"expected":"a value like the earlier ones","band":null,"evaluated":null,"failed":null,"groups":[],"waived":null,"message":"row_count is 2; 0 of 1 earlier runs so far","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null},{"name":"distribution_x_psi","rule":"distribution","columns":["x"],"dimension":"consistency","characteristics":["accuracy","consistency","compliance"],"severity":"error","status":"skip","value":null,"expected":"<= 0","band":null,"evaluated":null,"failed":null,"groups":[],"waived":null,"message":"0 of 1 earlier runs so far","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null},{"name":"not_empty","rule":"not_empty","columns":[],"dimension":"completeness","characteristics":["completeness"],"severity":"error","status":"pass","value":2,"expected":"at least one row","band":null,"evaluated":null,"failed":null,"groups":[],"waived":null,"message":"it has 2 rows","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null}],"column_types":{"x":"text"},"refs":{},"outputs":{},"status":"warn","blocked":false}');
CREATE TABLE dq_version (
	version INTEGER NOT NULL
);
INSERT INTO "dq_version" VALUES(1);
CREATE INDEX ix_dq_runs_checked_at ON dq_runs (checked_at);
CREATE INDEX dq_runs_order ON dq_runs (suite, dataset, sort_key);
COMMIT;
