BEGIN TRANSACTION;
CREATE TABLE dq_memories (
	run INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	value TEXT NOT NULL, 
	waived BOOLEAN NOT NULL, 
	PRIMARY KEY (run, "key"), 
	FOREIGN KEY(run) REFERENCES dq_runs (id) ON DELETE CASCADE
);
INSERT INTO "dq_memories" VALUES(1,'row_count:172c97741047','100',0);
INSERT INTO "dq_memories" VALUES(2,'row_count:172c97741047','100',0);
INSERT INTO "dq_memories" VALUES(3,'row_count:172c97741047','100',0);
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
INSERT INTO "dq_results" VALUES(1,'rows','anomaly','','accuracy','error','skip',100.0,NULL,NULL,NULL,NULL,0);
INSERT INTO "dq_results" VALUES(1,'not_empty','not_empty','','completeness','error','pass',100.0,NULL,NULL,NULL,NULL,0);
INSERT INTO "dq_results" VALUES(2,'rows','anomaly','','accuracy','error','skip',100.0,NULL,NULL,NULL,NULL,0);
INSERT INTO "dq_results" VALUES(2,'not_empty','not_empty','','completeness','error','pass',100.0,NULL,NULL,NULL,NULL,0);
INSERT INTO "dq_results" VALUES(3,'rows','anomaly','','accuracy','error','skip',100.0,NULL,NULL,NULL,NULL,0);
INSERT INTO "dq_results" VALUES(3,'not_empty','not_empty','','completeness','error','pass',100.0,NULL,NULL,NULL,NULL,0);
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
INSERT INTO "dq_runs" VALUES(1,'orders','memory://in/batch_0001.csv','2026-01-01','042026-011-011T00:00:00.00+00:00','2026-01-01 00:00:00.000000','2027-01-01 07:43:37.763392','r','warn',0,100,0,'{"format_version":1,"suite":"orders","suite_hash":"7fff8c41b5f975ac","dataset":"memory://in/batch_0001.csv","partition":"2026-01-01","run_id":"r","metadata":{},"engine":"pandas","checked_at":"2027-01-01T07:43:37.763392Z","now":"2027-01-01T07:43:37.763392Z","row_count":100,"bad_row_count":0,"notes":[],"results":[{"name":"rows","rule":"anomaly","columns":[],"dimension":"accuracy","characteristics":["accuracy","consistency","compliance"],"severity":"error","status":"skip","value":100,"expected":"a value like the earlier ones","band":null,"evaluated":null,"failed":null,"groups":[],"waived":null,"message":"row_count is 100; 0 of 1 earlier runs so far","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null},{"name":"not_empty","rule":"not_empty","columns":[],"dimension":"completeness","characteristics":["completeness"],"severity":"error","status":"pass","value":100,"expected":"at least one row","band":null,"evaluated":null,"failed":null,"groups":[],"waived":null,"message":"it has 100 rows","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null}],"column_types":{"x":"text"},"refs":{},"outputs":{},"status":"warn","blocked":false}');
INSERT INTO "dq_runs" VALUES(2,'orders','memory://in/batch_0002.csv','2026-01-02','042026-011-012T00:00:00.00+00:00','2026-01-02 00:00:00.000000','2027-01-01 07:43:39.052693','r','warn',0,100,0,'{"format_version":1,"suite":"orders","suite_hash":"7fff8c41b5f975ac","dataset":"memory://in/batch_0002.csv","partition":"2026-01-02","run_id":"r","metadata":{},"engine":"pandas","checked_at":"2027-01-01T07:43:39.052693Z","now":"2027-01-01T07:43:39.052693Z","row_count":100,"bad_row_count":0,"notes":["the history knows this suite on memory://in/batch_0001.csv, not on memory://in/batch_0002.csv; if they are one, pass `dataset`"],"results":[{"name":"rows","rule":"anomaly","columns":[],"dimension":"accuracy","characteristics":["accuracy","consistency","compliance"],"severity":"error","status":"skip","value":100,"expected":"a value like the earlier ones","band":null,"evaluated":null,"failed":null,"groups":[],"waived":null,"message":"row_count is 100; 0 of 1 earlier runs so far","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null},{"name":"not_empty","rule":"not_empty","columns":[],"dimension":"completeness","characteristics":["completeness"],"severity":"error","status":"pass","value":100,"expected":"at least one row","band":null,"evaluated":null,"failed":null,"groups":[],"waived":null,"message":"it has 100 rows","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null}],"column_types":{"x":"text"},"refs":{},"outputs":{},"status":"warn","blocked":false}');
INSERT INTO "dq_runs" VALUES(3,'orders','memory://in/batch_0003.csv','2026-01-03','042026-011-013T00:00:00.00+00:00','2026-01-03 00:00:00.000000','2027-01-01 07:43:39.187782','r','warn',0,100,0,'{"format_version":1,"suite":"orders","suite_hash":"7fff8c41b5f975ac","dataset":"memory://in/batch_0003.csv","partition":"2026-01-03","run_id":"r","metadata":{},"engine":"pandas","checked_at":"2027-01-01T07:43:39.187782Z","now":"2027-01-01T07:43:39.187782Z","row_count":100,"bad_row_count":0,"notes":["the history knows this suite on memory://in/batch_0001.csv, not on memory://in/batch_0003.csv; if they are one, pass `dataset`"],"results":[{"name":"rows","rule":"anomaly","columns":[],"dimension":"accuracy","characteristics":["accuracy","consistency","compliance"],"severity":"error","status":"skip","value":100,"expected":"a value like the earlier ones","band":null,"evaluated":null,"failed":null,"groups":[],"waived":null,"message":"row_count is 100; 0 of 1 earlier runs so far","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null},{"name":"not_empty","rule":"not_empty","columns":[],"dimension":"completeness","characteristics":["completeness"],"severity":"error","status":"pass","value":100,"expected":"at least one row","band":null,"evaluated":null,"failed":null,"groups":[],"waived":null,"message":"it has 100 rows","samples":[],"description":null,"where":null,"group_by":[],"expanded_from":null}],"column_types":{"x":"text"},"refs":{},"outputs":{},"status":"warn","blocked":false}');
CREATE TABLE dq_version (
	version INTEGER NOT NULL
);
INSERT INTO "dq_version" VALUES(1);
CREATE INDEX ix_dq_runs_checked_at ON dq_runs (checked_at);
CREATE INDEX dq_runs_order ON dq_runs (suite, dataset, sort_key);
COMMIT;
