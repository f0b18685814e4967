-- A store of version 1, as kwb wrote it. It never changes.
PRAGMA application_id = 1802986033;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('tune 33d944b15ac12f7987a238247a0ce2cac1aee3c1483801d4b7c0eebcdbc259e8','{"verdict":"pass","measured":false,"best":{"plan":"saxpy_strided","tiling":{"warps":8},"time_us":null,"predicted_us":null,"run":"34af9a67971d103887fc6d0cba71cbe0","cases_run":6,"cases_skipped":0,"exact_binary":true},"op":"saxpy","params":{"n":64,"alpha":2.5},"target":"h100","floor_us":0.00022925,"runners_up":[{"plan":"saxpy_strided","tiling":{"warps":2},"time_us":null,"predicted_us":null,"run":"370baec335581e711d22b7abd0264e94"}],"counts":{"pass":2},"failures":[],"valid_tilings":4,"tried":2,"reused":0,"complete":true}');
CREATE TABLE plans (hash TEXT PRIMARY KEY, name TEXT NOT NULL, op TEXT NOT NULL, parent TEXT,  files TEXT NOT NULL);
INSERT INTO "plans" VALUES('a09d6ae38adcae57c06658a70bd7b5ef7680e53eaccb2b6cf98d462ca9be5054','saxpy_strided','saxpy',NULL,'{"plans/saxpy/saxpy_strided.json":"33dcdc4237f17ba1f7aa0fede6f9eadbf96dbe1fa207349e4314f5e6ff4902ed","kernels/saxpy/saxpy_strided.cu":"c46365a9cd273f3ec41dfdcfa069640190b2ea92341490a1a960600ec214198b"}');
CREATE TABLE runs (id TEXT PRIMARY KEY, at TEXT NOT NULL, kind TEXT NOT NULL, op TEXT NOT NULL,  op_hash TEXT NOT NULL, plan TEXT NOT NULL, plan_hash TEXT NOT NULL, program_hash TEXT NOT NULL,  params TEXT NOT NULL, tiling TEXT NOT NULL, target TEXT NOT NULL, device TEXT NOT NULL,  toolchain TEXT NOT NULL, judge INTEGER NOT NULL, verdict TEXT NOT NULL, checked INTEGER NOT NULL,  cache TEXT, time_us REAL, detail TEXT NOT NULL);
INSERT INTO "runs" VALUES('34af9a67971d103887fc6d0cba71cbe0','2026-12-25T09:28:07.337Z','final','saxpy','8147a0ee5b6fe09e370cf662928b6660ae1fd0d54acd72c282581bf3f81f920b','saxpy_strided','a09d6ae38adcae57c06658a70bd7b5ef7680e53eaccb2b6cf98d462ca9be5054','49e0d4cbcd3bebf62c093b9eba1cff5aa0c67925a63097fe40fb460565cee7b8','{"n":64,"alpha":2.5}','{"warps":8}','h100','sim','nvrtc 13.0.88',1,'pass',1,NULL,NULL,'{"reason":null,"cases_run":6,"cases_skipped":0,"exact_binary":true,"seed":152078758090628,"cases":[{"origin":"request","params":{"n":64}},{"origin":"op","params":{"n":1}},{"origin":"op","params":{"n":1001}},{"origin":"dynamic","params":{"n":7}},{"origin":"dynamic","params":{"n":130}},{"origin":"two_sms","params":{"n":1001}}],"skipped":[],"error_share":0.94812,"driver":null}');
INSERT INTO "runs" VALUES('370baec335581e711d22b7abd0264e94','2026-12-25T09:28:07.717Z','final','saxpy','8147a0ee5b6fe09e370cf662928b6660ae1fd0d54acd72c282581bf3f81f920b','saxpy_strided','a09d6ae38adcae57c06658a70bd7b5ef7680e53eaccb2b6cf98d462ca9be5054','b4b7dcc24ef32fb79074bdf2bb6994327282a4b75d1142b8bada9a1458bc917a','{"n":64,"alpha":2.5}','{"warps":2}','h100','sim','nvrtc 13.0.88',1,'pass',1,NULL,NULL,'{"reason":null,"cases_run":6,"cases_skipped":0,"exact_binary":true,"seed":152078758090628,"cases":[{"origin":"request","params":{"n":64}},{"origin":"op","params":{"n":1}},{"origin":"op","params":{"n":1001}},{"origin":"dynamic","params":{"n":7}},{"origin":"dynamic","params":{"n":130}},{"origin":"two_sms","params":{"n":1001}}],"skipped":[],"error_share":0.94812,"driver":null}');
CREATE TABLE sources (hash TEXT PRIMARY KEY, text TEXT NOT NULL);
INSERT INTO "sources" VALUES('33dcdc4237f17ba1f7aa0fede6f9eadbf96dbe1fa207349e4314f5e6ff4902ed','{
  "format": 1,
  "name": "saxpy_strided",
  "op": "saxpy",
  "dynamic": ["n", "alpha"],
  "tiling": {"warps": {"default": 8, "values": [2, 4, 8, 16]}},
  "let": {"threads": "warps * 32"},
  "stages": [{"kernel": "saxpy", "grid": "min(ceil_div(n, threads), 8 * target.sms)", "block": "threads",
              "args": ["x", "y", "n", "alpha"]}]
}
');
INSERT INTO "sources" VALUES('c46365a9cd273f3ec41dfdcfa069640190b2ea92341490a1a960600ec214198b','__global__ void saxpy(const float *x, float *y, long long n, float alpha) {
  const long long stride = (long long)gridDim.x * cfg::threads;
  for (long long i = blockIdx.x * cfg::threads + threadIdx.x; i < n; i += stride) y[i] += alpha * x[i];
}
');
CREATE INDEX runs_by_question ON runs (op_hash, device, time_us);
CREATE INDEX runs_by_program ON runs (program_hash);
CREATE INDEX runs_by_plan ON runs (plan, at);
COMMIT;
