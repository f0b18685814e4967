PRAGMA application_id = 1802986033;
PRAGMA user_version = 2;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE boards (
  number INTEGER PRIMARY KEY, op TEXT, op_hash TEXT, device TEXT, target TEXT, cache TEXT,
  params TEXT, used TEXT, passed INTEGER, UNIQUE (op_hash, device, target, cache, op, params));
INSERT INTO "boards" VALUES(1,'forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','sim','h100','','{"n":1000}','2026-12-31T22:36:37.189Z',1);
INSERT INTO "boards" VALUES(2,'doubled','6e1bbbe8733f76c340832e75d51e4c77d388d6c374b336035941f7b34c6aa66a','sim','h100','','{}','2026-12-31T22:36:37.129Z',1);
INSERT INTO "boards" VALUES(3,'forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','Made-up GPU','h100','cold','{"n":1000}','2026-12-31T22:36:37.189Z',1);
INSERT INTO "boards" VALUES(4,'forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','Made-up GPU','h100','','{"n":1000}','2026-12-31T22:36:37.050Z',0);
INSERT INTO "boards" VALUES(5,'doubled','6e1bbbe8733f76c340832e75d51e4c77d388d6c374b336035941f7b34c6aa66a','Made-up GPU','h100','cold','{}','2026-12-31T22:36:37.129Z',1);
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('provisional forward_difference','{"kernels/forward_difference/reference.cu":"debf5b9eded489108f54076d928057d4addf4925ce0a60cd4be058d11b532a50","plans/forward_difference/op.json":"c043759fbba7243f6c8aa43ba9def94df5f2c20d80a342d233e5870ea4d05e2f"}');
INSERT INTO "notes" VALUES('provisional difference_v3','{"kernels/forward_difference/difference_v3.cu":"15f11aea6d939a4cfd888e93e03afa91c8852ba8d36c944e2cee9c8addb08812","plans/forward_difference/difference_v3.json":"7ab6126b0ca85206b7bbdbfeddc619fe6ba206d2c778f7990647bd2ce594aa63"}');
INSERT INTO "notes" VALUES('tune ee4346bc88a7710757c618f46d3b60bb45672dc512645b95eb63c6597a8c3dda','{"verdict":"pass","measured":false,"best":{"plan":"difference_v2","tiling":{"threads":512},"time_us":null,"predicted_us":1,"run":"e0ca8be6c041ee6f6e776468c68534ec","cases_run":5,"cases_skipped":0,"exact_binary":true,"chosen_by":"stored"},"op":"forward_difference","params":{"n":1000},"target":"h100","floor_us":0.0023893,"runners_up":[{"plan":"difference_v2","tiling":{"threads":256},"time_us":null,"predicted_us":3,"run":"730d9b127b7a50a32ba887ef7e5663e0"},{"plan":"difference_v2","tiling":{"threads":128},"time_us":null,"predicted_us":7,"run":"b3241b3e01bf600ca99a34248142fb86"},{"plan":"difference_v2","tiling":{"threads":64},"time_us":null,"predicted_us":15,"run":"e9ef7edef3c076f39fde9475132e10a7"}],"counts":{"pass":4},"failures":[],"valid_tilings":4,"tried":4,"reused":0,"complete":true}');
CREATE TABLE placings (
  board INTEGER, plan TEXT, plan_hash TEXT, judge INTEGER, toolchain TEXT, used TEXT,
  best TEXT, best_us REAL, best_at TEXT, won INTEGER, failure TEXT, failure_at TEXT,
  PRIMARY KEY (board, plan, plan_hash, judge, toolchain)) WITHOUT ROWID;
INSERT INTO "placings" VALUES(1,'difference','6ce9cc991c7779c75ac126df949b04e76cc22b5e9300e6e31bf00f15b7ed888a',2,'nvrtc 13.0.88','2026-12-31T22:36:36.020Z','12a8da178b7d4dac7fa8fe9d078b4248',NULL,'2026-12-31T22:36:36.020Z',0,NULL,NULL);
INSERT INTO "placings" VALUES(1,'difference_v2','b00266c50f158a61ab8dce5c0a18d6d1de7e476e52c9a846cb6a892c07fd91f5',2,'nvrtc 13.0.88','2026-12-31T22:36:37.189Z','e0ca8be6c041ee6f6e776468c68534ec',NULL,'2026-12-31T22:36:37.171Z',1,NULL,NULL);
INSERT INTO "placings" VALUES(1,'difference_v3','447b0ad1b33206d08c827a86b333f8de9dad931069e23a97b9b767bcd53c9212',2,'nvrtc 13.0.88','2026-12-31T22:36:36.956Z',NULL,NULL,NULL,NULL,'3c4ffac57854fea4eb5743451def4feb','2026-12-31T22:36:36.956Z');
INSERT INTO "placings" VALUES(1,'difference_v3','585fd52cf41fd463d10e7332a392b483e79d0962442e442c85ee83779b15aa39',2,'nvrtc 13.0.88','2026-12-31T22:36:37.050Z',NULL,NULL,NULL,NULL,'9bfc68ee71209e19a7fea1d299a400bb','2026-12-31T22:36:37.050Z');
INSERT INTO "placings" VALUES(1,'difference_v3','c100f917f653ae20b71984e2f88590fae7d3584314afae28d151c2fb96b74276',2,'nvrtc 13.0.88','2026-12-31T22:36:36.858Z',NULL,NULL,NULL,NULL,'a6558d07f7d4a1e94638905ed9ee6f43','2026-12-31T22:36:36.858Z');
INSERT INTO "placings" VALUES(2,'twice','cb907204bef9cd007221c604b61dc94a3b9e3918ba3141a3779c8bad8af5c795',2,'nvrtc 13.0.88','2026-12-31T22:36:37.129Z','164066d5e91e7bfd3a7bc2e82b4faeb1',NULL,'2026-12-31T22:36:37.129Z',0,NULL,NULL);
INSERT INTO "placings" VALUES(3,'difference','6ce9cc991c7779c75ac126df949b04e76cc22b5e9300e6e31bf00f15b7ed888a',2,'nvrtc 13.0.88','2026-12-31T22:36:36.020Z','8424b870d9ef8af7cad4d7b871ad8a21',8.5,'2026-12-31T22:36:36.020Z',0,NULL,NULL);
INSERT INTO "placings" VALUES(3,'difference_v2','b00266c50f158a61ab8dce5c0a18d6d1de7e476e52c9a846cb6a892c07fd91f5',2,'nvrtc 13.0.88','2026-12-31T22:36:37.189Z','b77b4d79edf8cdfa94b91fcce86a6386',6.5,'2026-12-31T22:36:36.116Z',0,NULL,NULL);
INSERT INTO "placings" VALUES(4,'difference_v3','447b0ad1b33206d08c827a86b333f8de9dad931069e23a97b9b767bcd53c9212',2,'nvrtc 13.0.88','2026-12-31T22:36:36.956Z',NULL,NULL,NULL,NULL,'bef4fed1543475be4aef45875caff4c3','2026-12-31T22:36:36.956Z');
INSERT INTO "placings" VALUES(4,'difference_v3','585fd52cf41fd463d10e7332a392b483e79d0962442e442c85ee83779b15aa39',2,'nvrtc 13.0.88','2026-12-31T22:36:37.050Z',NULL,NULL,NULL,NULL,'bb004a992d1aef7a91e90217ee86cfb9','2026-12-31T22:36:37.050Z');
INSERT INTO "placings" VALUES(4,'difference_v3','c100f917f653ae20b71984e2f88590fae7d3584314afae28d151c2fb96b74276',2,'nvrtc 13.0.88','2026-12-31T22:36:36.858Z',NULL,NULL,NULL,NULL,'34f6ee9de50983649e1a4d7f70d8556a','2026-12-31T22:36:36.858Z');
INSERT INTO "placings" VALUES(5,'twice','cb907204bef9cd007221c604b61dc94a3b9e3918ba3141a3779c8bad8af5c795',2,'nvrtc 13.0.88','2026-12-31T22:36:37.129Z','1beaf4b28e2cb7a3dfb7e19e5d660461',6.5,'2026-12-31T22:36:37.129Z',0,NULL,NULL);
CREATE TABLE plans (
  hash TEXT PRIMARY KEY, name TEXT NOT NULL, op TEXT NOT NULL, parent TEXT, files TEXT NOT NULL);
INSERT INTO "plans" VALUES('6ce9cc991c7779c75ac126df949b04e76cc22b5e9300e6e31bf00f15b7ed888a','difference','forward_difference',NULL,'{"plans/forward_difference/difference.json":"7fcf7c442b76f66bb78cc49896a1830c955779d1ebe742cf466deda801649667","kernels/forward_difference/difference.cu":"2208830237db4c2add22bd30e305da4c377621110f20c160da22613785ab9dd6"}');
INSERT INTO "plans" VALUES('b00266c50f158a61ab8dce5c0a18d6d1de7e476e52c9a846cb6a892c07fd91f5','difference_v2','forward_difference','difference','{"plans/forward_difference/difference_v2.json":"6036d33a3485cf46024a71e3e8879fb3c8e6207ae400814f08758becf564ff31","kernels/forward_difference/difference_v2.cu":"c853655398b776d4a835274b486f323e430516bf102ed554c408506fe351069e"}');
INSERT INTO "plans" VALUES('c100f917f653ae20b71984e2f88590fae7d3584314afae28d151c2fb96b74276','difference_v3','forward_difference','difference_v2','{"plans/forward_difference/difference_v3.json":"7ab6126b0ca85206b7bbdbfeddc619fe6ba206d2c778f7990647bd2ce594aa63","kernels/forward_difference/difference_v3.cu":"445aebff1b93555dff76a526e12f8a010b55de0b6219f4f02fa2ca93041ba2a6"}');
INSERT INTO "plans" VALUES('447b0ad1b33206d08c827a86b333f8de9dad931069e23a97b9b767bcd53c9212','difference_v3','forward_difference','difference_v2','{"plans/forward_difference/difference_v3.json":"7ab6126b0ca85206b7bbdbfeddc619fe6ba206d2c778f7990647bd2ce594aa63","kernels/forward_difference/difference_v3.cu":"38a7a438aea60447c4507e020eadafc95d96406958092cb33c7f6ea2a7602d35"}');
INSERT INTO "plans" VALUES('585fd52cf41fd463d10e7332a392b483e79d0962442e442c85ee83779b15aa39','difference_v3','forward_difference','difference_v2','{"plans/forward_difference/difference_v3.json":"7ab6126b0ca85206b7bbdbfeddc619fe6ba206d2c778f7990647bd2ce594aa63","kernels/forward_difference/difference_v3.cu":"15f11aea6d939a4cfd888e93e03afa91c8852ba8d36c944e2cee9c8addb08812"}');
INSERT INTO "plans" VALUES('cb907204bef9cd007221c604b61dc94a3b9e3918ba3141a3779c8bad8af5c795','twice','doubled',NULL,'{"plans/doubled/twice.json":"b1e2ab3ff3f3b55c840e640eadb303bb64e61908db031d0cb7a3228f7c5956d2","kernels/doubled/twice.cu":"9366b48cdc3c265bfd94ca9658a0305213651bd296ba1fc0462faf7aa5ad3d64"}');
CREATE TABLE runs (
  id TEXT PRIMARY KEY, at TEXT NOT NULL, kind TEXT NOT NULL, op TEXT NOT NULL,
  op_hash TEXT NOT NULL, plan TEXT NOT NULL, plan_hash TEXT NOT NULL, program_hash TEXT NOT NULL,
  params TEXT NOT NULL, tiling TEXT NOT NULL, target TEXT NOT NULL, device TEXT NOT NULL,
  toolchain TEXT NOT NULL, judge INTEGER NOT NULL, verdict TEXT NOT NULL, checked INTEGER NOT NULL,
  cache TEXT, time_us REAL, detail TEXT NOT NULL);
INSERT INTO "runs" VALUES('12a8da178b7d4dac7fa8fe9d078b4248','2026-12-31T22:36:36.020Z','evaluate','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference','6ce9cc991c7779c75ac126df949b04e76cc22b5e9300e6e31bf00f15b7ed888a','6a4c140f15411f8be1401aa342f429fe62e00e17b0b8b81d33d1d2ee78f9d1d1','{"n":1000}','{"threads":512}','h100','sim','nvrtc 13.0.88',2,'pass',1,NULL,NULL,'{"reason":null,"chosen_by":"model","cases_run":5,"cases_skipped":0,"exact_binary":true,"covers":{"n":[1,1000]},"seed":104073356296109,"cases":[{"origin":"request","params":{"n":1000}},{"origin":"op","params":{"n":333}},{"origin":"dynamic","params":{"n":7}},{"origin":"dynamic","few_distributions":true,"params":{"n":1}},{"origin":"dynamic","few_distributions":true,"params":{"n":130}}],"skipped":[],"never_run":[],"hazards":[],"error_share":0.99988,"measured":false,"floor_us":0.0023893,"bound":"memory","driver":null}');
INSERT INTO "runs" VALUES('6836a68eccf19b49afdc8fde97d4b77b','2026-12-31T22:36:36.116Z','evaluate','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference_v2','b00266c50f158a61ab8dce5c0a18d6d1de7e476e52c9a846cb6a892c07fd91f5','ebe4c74d4ffb55b169b7df96637a8b4891532c980470f80178f42e0fad59238f','{"n":1000}','{"threads":512}','h100','sim','nvrtc 13.0.88',2,'pass',1,NULL,NULL,'{"reason":null,"chosen_by":"model","cases_run":5,"cases_skipped":0,"exact_binary":true,"covers":{"n":[1,1000]},"seed":190940548395136,"cases":[{"origin":"request","params":{"n":1000}},{"origin":"op","params":{"n":333}},{"origin":"dynamic","params":{"n":7}},{"origin":"dynamic","few_distributions":true,"params":{"n":1}},{"origin":"dynamic","few_distributions":true,"params":{"n":130}}],"skipped":[],"never_run":[],"hazards":[],"error_share":0.99988,"measured":false,"floor_us":0.0023893,"bound":"memory","driver":null}');
INSERT INTO "runs" VALUES('a6558d07f7d4a1e94638905ed9ee6f43','2026-12-31T22:36:36.858Z','evaluate','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference_v3','c100f917f653ae20b71984e2f88590fae7d3584314afae28d151c2fb96b74276','1d4367d6349ac09afcd7eff311dca64f5a4852c425dcaddc13ad4d45c44cbc37','{"n":1000}','{"threads":512}','h100','sim','nvrtc 13.0.88',2,'compile_error',0,NULL,NULL,'{"reason":"kernels/forward_difference/difference_v3.cu:3: identifier \"j\" is undefined","cause":"compile","chosen_by":"model","diagnostics":[{"severity":"error","file":"kernels/forward_difference/difference_v3.cu","line":3,"message":"identifier \"j\" is undefined","context":"    if (n > i) y[i] = x[i + 1] - x[j];\n                                   ^"}],"cases_run":0,"cases_skipped":0,"exact_binary":false,"seed":217803820429645,"cases":[],"skipped":[],"hazards":[],"measured":false,"floor_us":0.0023893,"bound":"memory","driver":null}');
INSERT INTO "runs" VALUES('3c4ffac57854fea4eb5743451def4feb','2026-12-31T22:36:36.956Z','evaluate','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference_v3','447b0ad1b33206d08c827a86b333f8de9dad931069e23a97b9b767bcd53c9212','226b49aa0b605f2bda935f899ecf00079b6c2c1d888eb0fe191aae06da618f3c','{"n":1000}','{"threads":512}','h100','sim','nvrtc 13.0.88',2,'fault',0,NULL,NULL,'{"reason":"kernels/forward_difference/difference_v3.cu:3: thread 0 of block 0 reads 4 bytes at byte 8000 of `x`, which has 4004: 4000 bytes past its end","cause":"out_of_bounds","evidence":{"kernel":"difference","file":"kernels/forward_difference/difference_v3.cu","line":3,"instruction":"ld.global.f32","block":[0,0,0],"thread":[0,0,0],"offset_bytes":8000,"size_bytes":4004,"distribution":"normal"},"chosen_by":"model","cases_run":1,"cases_skipped":0,"exact_binary":true,"seed":230792303992873,"cases":[{"origin":"request","params":{"n":1000}}],"skipped":[],"case":{"origin":"request","params":{"n":1000},"seed":230792303992873},"hazards":[],"measured":false,"floor_us":0.0023893,"bound":"memory","driver":null}');
INSERT INTO "runs" VALUES('9bfc68ee71209e19a7fea1d299a400bb','2026-12-31T22:36:37.050Z','evaluate','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference_v3','585fd52cf41fd463d10e7332a392b483e79d0962442e442c85ee83779b15aa39','f171e1ac1934a07c340a3adbd1fc9994dca6b9957a7ae813dbfc464b8bf4a31d','{"n":1000}','{"threads":512}','h100','sim','nvrtc 13.0.88',2,'wrong',0,NULL,NULL,'{"reason":"1000 of 1000 elements of `y` are wrong on normal inputs; the worst is at [71]: got -0.433695, expected -0.000467211 within 1.5e-11","cause":"values","evidence":{"tensor":"y","wrong":1000,"elements":1000,"pattern":"everywhere","worst":{"at":[71],"got":-0.4336952865123749,"expected":-0.0004672110080718994,"allowed_error":1.4552340154303303e-11},"distribution":"normal"},"chosen_by":"model","cases_run":1,"cases_skipped":0,"exact_binary":true,"seed":227121503188498,"cases":[{"origin":"request","params":{"n":1000}}],"skipped":[],"case":{"origin":"request","params":{"n":1000},"seed":227121503188498},"hazards":[],"measured":false,"floor_us":0.0023893,"bound":"memory","driver":null}');
INSERT INTO "runs" VALUES('164066d5e91e7bfd3a7bc2e82b4faeb1','2026-12-31T22:36:37.129Z','check','doubled','6e1bbbe8733f76c340832e75d51e4c77d388d6c374b336035941f7b34c6aa66a','twice','cb907204bef9cd007221c604b61dc94a3b9e3918ba3141a3779c8bad8af5c795','94563a6dd3823b0e405e726708dbf8268dd2c0a39c0015fabb5f4e05ee8bfb97','{}','{}','h100','sim','nvrtc 13.0.88',2,'pass',1,NULL,NULL,'{"reason":null,"chosen_by":"default","fixed_inputs":true,"cases_run":1,"cases_skipped":0,"exact_binary":true,"covers":{},"seed":13693328081710,"cases":[{"origin":"request","params":{}}],"skipped":[],"never_run":[],"hazards":[],"error_share":0,"driver":null}');
INSERT INTO "runs" VALUES('e0ca8be6c041ee6f6e776468c68534ec','2026-12-31T22:36:37.171Z','final','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference_v2','b00266c50f158a61ab8dce5c0a18d6d1de7e476e52c9a846cb6a892c07fd91f5','ebe4c74d4ffb55b169b7df96637a8b4891532c980470f80178f42e0fad59238f','{"n":1000}','{"threads":512}','h100','sim','nvrtc 13.0.88',2,'pass',1,NULL,NULL,'{"reason":null,"cases_run":5,"cases_skipped":0,"exact_binary":true,"covers":{"n":[1,1000]},"seed":19787397716226,"cases":[{"origin":"request","params":{"n":1000}},{"origin":"op","params":{"n":333}},{"origin":"dynamic","params":{"n":7}},{"origin":"dynamic","few_distributions":true,"params":{"n":1}},{"origin":"dynamic","few_distributions":true,"params":{"n":130}}],"skipped":[],"never_run":[],"hazards":[],"error_share":0.99988,"predicted_us":1,"winner":true,"driver":null}');
INSERT INTO "runs" VALUES('730d9b127b7a50a32ba887ef7e5663e0','2026-12-31T22:36:37.179Z','final','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference_v2','b00266c50f158a61ab8dce5c0a18d6d1de7e476e52c9a846cb6a892c07fd91f5','3a90cc1c9000ca02eae23104488ac3705263d4b14ed9567d77801164a09fe4b8','{"n":1000}','{"threads":256}','h100','sim','nvrtc 13.0.88',2,'pass',1,NULL,NULL,'{"reason":null,"cases_run":5,"cases_skipped":0,"exact_binary":true,"covers":{"n":[1,1000]},"seed":19787397716226,"cases":[{"origin":"request","params":{"n":1000}},{"origin":"op","params":{"n":333}},{"origin":"dynamic","params":{"n":7}},{"origin":"dynamic","few_distributions":true,"params":{"n":1}},{"origin":"dynamic","few_distributions":true,"params":{"n":130}}],"skipped":[],"never_run":[],"hazards":[],"error_share":0.99988,"predicted_us":3,"driver":null}');
INSERT INTO "runs" VALUES('b3241b3e01bf600ca99a34248142fb86','2026-12-31T22:36:37.184Z','final','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference_v2','b00266c50f158a61ab8dce5c0a18d6d1de7e476e52c9a846cb6a892c07fd91f5','a2f242d293a27a2a7495c825b726496ab7b92f9c51a0ce9df726259cf7432a78','{"n":1000}','{"threads":128}','h100','sim','nvrtc 13.0.88',2,'pass',1,NULL,NULL,'{"reason":null,"cases_run":5,"cases_skipped":0,"exact_binary":true,"covers":{"n":[1,1000]},"seed":19787397716226,"cases":[{"origin":"request","params":{"n":1000}},{"origin":"op","params":{"n":333}},{"origin":"dynamic","params":{"n":7}},{"origin":"dynamic","few_distributions":true,"params":{"n":1}},{"origin":"dynamic","few_distributions":true,"params":{"n":130}}],"skipped":[],"never_run":[],"hazards":[],"error_share":0.99988,"predicted_us":7,"driver":null}');
INSERT INTO "runs" VALUES('e9ef7edef3c076f39fde9475132e10a7','2026-12-31T22:36:37.189Z','final','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference_v2','b00266c50f158a61ab8dce5c0a18d6d1de7e476e52c9a846cb6a892c07fd91f5','1d77335846fd6e255a7345790309f4eb0ce42976a330e46468ec48cf6ea9c286','{"n":1000}','{"threads":64}','h100','sim','nvrtc 13.0.88',2,'pass',1,NULL,NULL,'{"reason":null,"cases_run":5,"cases_skipped":0,"exact_binary":true,"covers":{"n":[1,1000]},"seed":19787397716226,"cases":[{"origin":"request","params":{"n":1000}},{"origin":"op","params":{"n":333}},{"origin":"dynamic","params":{"n":7}},{"origin":"dynamic","few_distributions":true,"params":{"n":1}},{"origin":"dynamic","few_distributions":true,"params":{"n":130}}],"skipped":[],"never_run":[],"hazards":[],"error_share":0.99988,"predicted_us":15,"driver":null}');
INSERT INTO "runs" VALUES('8424b870d9ef8af7cad4d7b871ad8a21','2026-12-31T22:36:36.020Z','evaluate','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference','6ce9cc991c7779c75ac126df949b04e76cc22b5e9300e6e31bf00f15b7ed888a','6a4c140f15411f8be1401aa342f429fe62e00e17b0b8b81d33d1d2ee78f9d1d1','{"n":1000}','{"threads":512}','h100','Made-up GPU','nvrtc 13.0.88',2,'pass',1,'cold',8.5,'{"reason":null,"chosen_by":"model","cases_run":5,"cases_skipped":0,"exact_binary":true,"covers":{"n":[1,1000]},"seed":104073356296109,"cases":[{"origin":"request","params":{"n":1000}},{"origin":"op","params":{"n":333}},{"origin":"dynamic","params":{"n":7}},{"origin":"dynamic","few_distributions":true,"params":{"n":1}},{"origin":"dynamic","few_distributions":true,"params":{"n":130}}],"skipped":[],"never_run":[],"hazards":[],"error_share":0.99988,"measured":false,"floor_us":0.0023893,"bound":"memory","driver":null,"baseline":"vendor","baseline_us":16,"speedup":2}');
INSERT INTO "runs" VALUES('b77b4d79edf8cdfa94b91fcce86a6386','2026-12-31T22:36:36.116Z','evaluate','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference_v2','b00266c50f158a61ab8dce5c0a18d6d1de7e476e52c9a846cb6a892c07fd91f5','ebe4c74d4ffb55b169b7df96637a8b4891532c980470f80178f42e0fad59238f','{"n":1000}','{"threads":512}','h100','Made-up GPU','nvrtc 13.0.88',2,'pass',1,'cold',6.5,'{"reason":null,"chosen_by":"model","cases_run":5,"cases_skipped":0,"exact_binary":true,"covers":{"n":[1,1000]},"seed":190940548395136,"cases":[{"origin":"request","params":{"n":1000}},{"origin":"op","params":{"n":333}},{"origin":"dynamic","params":{"n":7}},{"origin":"dynamic","few_distributions":true,"params":{"n":1}},{"origin":"dynamic","few_distributions":true,"params":{"n":130}}],"skipped":[],"never_run":[],"hazards":[],"error_share":0.99988,"measured":false,"floor_us":0.0023893,"bound":"memory","driver":null,"baseline":"vendor","baseline_us":16,"speedup":2}');
INSERT INTO "runs" VALUES('34f6ee9de50983649e1a4d7f70d8556a','2026-12-31T22:36:36.858Z','evaluate','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference_v3','c100f917f653ae20b71984e2f88590fae7d3584314afae28d151c2fb96b74276','1d4367d6349ac09afcd7eff311dca64f5a4852c425dcaddc13ad4d45c44cbc37','{"n":1000}','{"threads":512}','h100','Made-up GPU','nvrtc 13.0.88',2,'compile_error',0,NULL,NULL,'{"reason":"kernels/forward_difference/difference_v3.cu:3: identifier \"j\" is undefined","cause":"compile","chosen_by":"model","diagnostics":[{"severity":"error","file":"kernels/forward_difference/difference_v3.cu","line":3,"message":"identifier \"j\" is undefined","context":"    if (n > i) y[i] = x[i + 1] - x[j];\n                                   ^"}],"cases_run":0,"cases_skipped":0,"exact_binary":false,"seed":217803820429645,"cases":[],"skipped":[],"hazards":[],"measured":false,"floor_us":0.0023893,"bound":"memory","driver":null}');
INSERT INTO "runs" VALUES('bef4fed1543475be4aef45875caff4c3','2026-12-31T22:36:36.956Z','evaluate','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference_v3','447b0ad1b33206d08c827a86b333f8de9dad931069e23a97b9b767bcd53c9212','226b49aa0b605f2bda935f899ecf00079b6c2c1d888eb0fe191aae06da618f3c','{"n":1000}','{"threads":512}','h100','Made-up GPU','nvrtc 13.0.88',2,'fault',0,NULL,NULL,'{"reason":"kernels/forward_difference/difference_v3.cu:3: thread 0 of block 0 reads 4 bytes at byte 8000 of `x`, which has 4004: 4000 bytes past its end","cause":"out_of_bounds","evidence":{"kernel":"difference","file":"kernels/forward_difference/difference_v3.cu","line":3,"instruction":"ld.global.f32","block":[0,0,0],"thread":[0,0,0],"offset_bytes":8000,"size_bytes":4004,"distribution":"normal"},"chosen_by":"model","cases_run":1,"cases_skipped":0,"exact_binary":true,"seed":230792303992873,"cases":[{"origin":"request","params":{"n":1000}}],"skipped":[],"case":{"origin":"request","params":{"n":1000},"seed":230792303992873},"hazards":[],"measured":false,"floor_us":0.0023893,"bound":"memory","driver":null}');
INSERT INTO "runs" VALUES('bb004a992d1aef7a91e90217ee86cfb9','2026-12-31T22:36:37.050Z','evaluate','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference_v3','585fd52cf41fd463d10e7332a392b483e79d0962442e442c85ee83779b15aa39','f171e1ac1934a07c340a3adbd1fc9994dca6b9957a7ae813dbfc464b8bf4a31d','{"n":1000}','{"threads":512}','h100','Made-up GPU','nvrtc 13.0.88',2,'wrong',0,NULL,NULL,'{"reason":"1000 of 1000 elements of `y` are wrong on normal inputs; the worst is at [71]: got -0.433695, expected -0.000467211 within 1.5e-11","cause":"values","evidence":{"tensor":"y","wrong":1000,"elements":1000,"pattern":"everywhere","worst":{"at":[71],"got":-0.4336952865123749,"expected":-0.0004672110080718994,"allowed_error":1.4552340154303303e-11},"distribution":"normal"},"chosen_by":"model","cases_run":1,"cases_skipped":0,"exact_binary":true,"seed":227121503188498,"cases":[{"origin":"request","params":{"n":1000}}],"skipped":[],"case":{"origin":"request","params":{"n":1000},"seed":227121503188498},"hazards":[],"measured":false,"floor_us":0.0023893,"bound":"memory","driver":null}');
INSERT INTO "runs" VALUES('1beaf4b28e2cb7a3dfb7e19e5d660461','2026-12-31T22:36:37.129Z','check','doubled','6e1bbbe8733f76c340832e75d51e4c77d388d6c374b336035941f7b34c6aa66a','twice','cb907204bef9cd007221c604b61dc94a3b9e3918ba3141a3779c8bad8af5c795','94563a6dd3823b0e405e726708dbf8268dd2c0a39c0015fabb5f4e05ee8bfb97','{}','{}','h100','Made-up GPU','nvrtc 13.0.88',2,'pass',1,'cold',6.5,'{"reason":null,"chosen_by":"default","fixed_inputs":true,"cases_run":1,"cases_skipped":0,"exact_binary":true,"covers":{},"seed":13693328081710,"cases":[{"origin":"request","params":{}}],"skipped":[],"never_run":[],"hazards":[],"error_share":0,"driver":null,"baseline":"vendor","baseline_us":16,"speedup":2}');
INSERT INTO "runs" VALUES('ce43586c864677e6f6ee140c6eb8ac0e','2026-12-31T22:36:37.171Z','final','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference_v2','b00266c50f158a61ab8dce5c0a18d6d1de7e476e52c9a846cb6a892c07fd91f5','ebe4c74d4ffb55b169b7df96637a8b4891532c980470f80178f42e0fad59238f','{"n":1000}','{"threads":512}','h100','Made-up GPU','nvrtc 13.0.88',2,'pass',1,'cold',6.5,'{"reason":null,"cases_run":5,"cases_skipped":0,"exact_binary":true,"covers":{"n":[1,1000]},"seed":19787397716226,"cases":[{"origin":"request","params":{"n":1000}},{"origin":"op","params":{"n":333}},{"origin":"dynamic","params":{"n":7}},{"origin":"dynamic","few_distributions":true,"params":{"n":1}},{"origin":"dynamic","few_distributions":true,"params":{"n":130}}],"skipped":[],"never_run":[],"hazards":[],"error_share":0.99988,"predicted_us":1,"winner":true,"driver":null,"baseline":"vendor","baseline_us":16,"speedup":2}');
INSERT INTO "runs" VALUES('0e3665e7fe788ab23a05a7b721b9d037','2026-12-31T22:36:37.179Z','final','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference_v2','b00266c50f158a61ab8dce5c0a18d6d1de7e476e52c9a846cb6a892c07fd91f5','3a90cc1c9000ca02eae23104488ac3705263d4b14ed9567d77801164a09fe4b8','{"n":1000}','{"threads":256}','h100','Made-up GPU','nvrtc 13.0.88',2,'pass',1,'cold',6.5,'{"reason":null,"cases_run":5,"cases_skipped":0,"exact_binary":true,"covers":{"n":[1,1000]},"seed":19787397716226,"cases":[{"origin":"request","params":{"n":1000}},{"origin":"op","params":{"n":333}},{"origin":"dynamic","params":{"n":7}},{"origin":"dynamic","few_distributions":true,"params":{"n":1}},{"origin":"dynamic","few_distributions":true,"params":{"n":130}}],"skipped":[],"never_run":[],"hazards":[],"error_share":0.99988,"predicted_us":3,"driver":null,"baseline":"vendor","baseline_us":16,"speedup":2}');
INSERT INTO "runs" VALUES('68bf24184243a99ac006fb10e3b1423b','2026-12-31T22:36:37.184Z','final','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference_v2','b00266c50f158a61ab8dce5c0a18d6d1de7e476e52c9a846cb6a892c07fd91f5','a2f242d293a27a2a7495c825b726496ab7b92f9c51a0ce9df726259cf7432a78','{"n":1000}','{"threads":128}','h100','Made-up GPU','nvrtc 13.0.88',2,'pass',1,'cold',6.5,'{"reason":null,"cases_run":5,"cases_skipped":0,"exact_binary":true,"covers":{"n":[1,1000]},"seed":19787397716226,"cases":[{"origin":"request","params":{"n":1000}},{"origin":"op","params":{"n":333}},{"origin":"dynamic","params":{"n":7}},{"origin":"dynamic","few_distributions":true,"params":{"n":1}},{"origin":"dynamic","few_distributions":true,"params":{"n":130}}],"skipped":[],"never_run":[],"hazards":[],"error_share":0.99988,"predicted_us":7,"driver":null,"baseline":"vendor","baseline_us":16,"speedup":2}');
INSERT INTO "runs" VALUES('7a01e2315749edf93f670c3fede7fe9e','2026-12-31T22:36:37.189Z','final','forward_difference','f5daead38de1711d08846128fe6d667c4dc4da2aa47210fe9a2908665cd286f5','difference_v2','b00266c50f158a61ab8dce5c0a18d6d1de7e476e52c9a846cb6a892c07fd91f5','1d77335846fd6e255a7345790309f4eb0ce42976a330e46468ec48cf6ea9c286','{"n":1000}','{"threads":64}','h100','Made-up GPU','nvrtc 13.0.88',2,'pass',1,'cold',6.5,'{"reason":null,"cases_run":5,"cases_skipped":0,"exact_binary":true,"covers":{"n":[1,1000]},"seed":19787397716226,"cases":[{"origin":"request","params":{"n":1000}},{"origin":"op","params":{"n":333}},{"origin":"dynamic","params":{"n":7}},{"origin":"dynamic","few_distributions":true,"params":{"n":1}},{"origin":"dynamic","few_distributions":true,"params":{"n":130}}],"skipped":[],"never_run":[],"hazards":[],"error_share":0.99988,"predicted_us":15,"driver":null,"baseline":"vendor","baseline_us":16,"speedup":2}');
CREATE TABLE sources (hash TEXT PRIMARY KEY, text TEXT NOT NULL);
INSERT INTO "sources" VALUES('7fcf7c442b76f66bb78cc49896a1830c955779d1ebe742cf466deda801649667','{
  "format": 1,
  "name": "difference",
  "op": "forward_difference",
  "dynamic": ["n"],
  "tiling": {"threads": {"default": 128, "values": [64, 128, 256, 512]}},
  "stages": [
    {
      "kernel": "difference",
      "grid": "ceil_div(n, threads)",
      "block": "threads",
      "args": ["x", "y", "n"]
    }
  ],
  "model": {"time_us": "n / threads"}
}
');
INSERT INTO "sources" VALUES('2208830237db4c2add22bd30e305da4c377621110f20c160da22613785ab9dd6','__global__ void difference(const float *x, float *y, long long n) {
  const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i + 1] - x[i];
}
');
INSERT INTO "sources" VALUES('6036d33a3485cf46024a71e3e8879fb3c8e6207ae400814f08758becf564ff31','{
  "format": 1,
  "name": "difference_v2",
  "op": "forward_difference",
  "parent": "difference",
  "dynamic": ["n"],
  "tiling": {"threads": {"default": 128, "values": [64, 128, 256, 512]}},
  "stages": [
    {
      "kernel": "difference",
      "grid": "ceil_div(n, threads)",
      "block": "threads",
      "args": ["x", "y", "n"]
    }
  ],
  "model": {"time_us": "n / threads"}
}
');
INSERT INTO "sources" VALUES('c853655398b776d4a835274b486f323e430516bf102ed554c408506fe351069e','__global__ void difference(const float *x, float *y, long long n) {
  const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (n > i) y[i] = x[i + 1] - x[i];
}
');
INSERT INTO "sources" VALUES('7ab6126b0ca85206b7bbdbfeddc619fe6ba206d2c778f7990647bd2ce594aa63','{
  "format": 1,
  "name": "difference_v3",
  "op": "forward_difference",
  "parent": "difference_v2",
  "dynamic": ["n"],
  "tiling": {"threads": {"default": 128, "values": [64, 128, 256, 512]}},
  "stages": [
    {
      "kernel": "difference",
      "grid": "ceil_div(n, threads)",
      "block": "threads",
      "args": ["x", "y", "n"]
    }
  ],
  "model": {"time_us": "n / threads"}
}
');
INSERT INTO "sources" VALUES('445aebff1b93555dff76a526e12f8a010b55de0b6219f4f02fa2ca93041ba2a6','__global__ void difference(const float *x, float *y, long long n) {
  const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (n > i) y[i] = x[i + 1] - x[j];
}
');
INSERT INTO "sources" VALUES('38a7a438aea60447c4507e020eadafc95d96406958092cb33c7f6ea2a7602d35','__global__ void difference(const float *x, float *y, long long n) {
  const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (n > i) y[i] = x[i + 1] - x[i + 2000];
}
');
INSERT INTO "sources" VALUES('15f11aea6d939a4cfd888e93e03afa91c8852ba8d36c944e2cee9c8addb08812','__global__ void difference(const float *x, float *y, long long n) {
  const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (n > i) y[i] = x[i + 1] + x[i];
}
');
INSERT INTO "sources" VALUES('b1e2ab3ff3f3b55c840e640eadb303bb64e61908db031d0cb7a3228f7c5956d2','{
  "format": 1,
  "name": "twice",
  "op": "doubled",
  "stages": [
    {
      "kernel": "twice",
      "grid": 1,
      "block": 4,
      "args": [
        "x",
        "y"
      ]
    }
  ]
}');
INSERT INTO "sources" VALUES('9366b48cdc3c265bfd94ca9658a0305213651bd296ba1fc0462faf7aa5ad3d64','__global__ void twice(float *x, float *y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
');
CREATE TABLE totals(runs,failed);
INSERT INTO "totals" VALUES(20,6);
CREATE INDEX runs_by_question ON runs (op_hash, device, time_us);
CREATE INDEX runs_by_program ON runs (program_hash);
CREATE INDEX runs_by_plan ON runs (plan, at);
CREATE INDEX runs_by_time ON runs (at);
CREATE INDEX runs_by_op ON runs (op, at);
CREATE INDEX runs_by_answer ON runs (plan, op_hash);
CREATE INDEX checked_runs ON runs (plan_hash, op_hash, time_us) WHERE checked;
CREATE INDEX checked_runs_by_tiling ON runs (plan, tiling, params) WHERE checked;
CREATE INDEX failed_runs ON runs (program_hash) WHERE verdict != 'pass';
CREATE INDEX failed_runs_by_tiling ON runs (plan, tiling, params) WHERE verdict != 'pass';
CREATE INDEX profile_runs ON runs (program_hash, at) WHERE kind = 'profile';
CREATE INDEX plans_by_op ON plans (op);
CREATE INDEX boards_by_op ON boards (op, used);
CREATE INDEX placings_by_plan ON placings (plan, used);
CREATE VIEW summarized AS SELECT * FROM runs WHERE 0;
CREATE TRIGGER summarize INSTEAD OF INSERT ON summarized BEGIN
  INSERT INTO boards (op, op_hash, device, target, cache, params, used, passed)
    VALUES (new.op, new.op_hash, new.device, new.target, coalesce(new.cache, ''), new.params, new.at,
            new.checked)
    ON CONFLICT (op_hash, device, target, cache, op, params) DO UPDATE
    SET used = max(used, new.at), passed = passed OR new.checked;

  INSERT INTO placings (board, plan, plan_hash, judge, toolchain, used)
    SELECT number, new.plan, new.plan_hash, new.judge, new.toolchain, new.at FROM boards
    WHERE (new.checked OR new.verdict != 'pass') AND (op_hash, device, target, cache, op, params) =
      (new.op_hash, new.device, new.target, coalesce(new.cache, ''), new.op, new.params)
    ON CONFLICT (board, plan, plan_hash, judge, toolchain) DO UPDATE SET used = max(used, new.at);

  UPDATE placings SET best = new.id, best_us = new.time_us, best_at = new.at,
      won = instr(new.detail, '"winner":true') > 0
    WHERE new.checked AND new.verdict = 'pass'
      AND (plan, plan_hash, judge, toolchain) = (new.plan, new.plan_hash, new.judge, new.toolchain)
      AND board = (SELECT number FROM boards WHERE (op_hash, device, target, cache, op, params) =
                   (new.op_hash, new.device, new.target, coalesce(new.cache, ''), new.op, new.params))
      AND CASE
        WHEN best IS NULL THEN 1
        WHEN new.time_us IS NOT NULL THEN best_us IS NULL OR new.time_us < best_us
        WHEN best_us IS NOT NULL THEN 0
        ELSE (instr(new.detail, '"winner":true') > 0, new.at) >= (won, best_at) END;

  UPDATE placings SET failure = new.id, failure_at = new.at
    WHERE new.verdict != 'pass' AND new.at >= coalesce(failure_at, '')
      AND (plan, plan_hash, judge, toolchain) = (new.plan, new.plan_hash, new.judge, new.toolchain)
      AND board = (SELECT number FROM boards WHERE (op_hash, device, target, cache, op, params) =
                   (new.op_hash, new.device, new.target, coalesce(new.cache, ''), new.op, new.params));
END;
CREATE VIEW forgotten (id, plan, plan_hash, op_hash, device) AS SELECT 0, 0, 0, 0, 0 WHERE 0;
CREATE TRIGGER forget INSTEAD OF INSERT ON forgotten BEGIN
  DELETE FROM placings WHERE plan = new.plan AND new.id IN (best, failure)
    AND board IN (SELECT number FROM boards WHERE op_hash = new.op_hash);
  INSERT INTO summarized SELECT * FROM runs WHERE (SELECT changes()) > 0
    AND op_hash = new.op_hash AND device = new.device AND plan_hash = new.plan_hash;
END;
CREATE TRIGGER run_added AFTER INSERT ON runs BEGIN
  UPDATE totals SET runs = runs + 1, failed = failed + (new.verdict != 'pass');
  INSERT INTO summarized SELECT * FROM runs WHERE rowid = new.rowid;
END;
CREATE TRIGGER run_removed AFTER DELETE ON runs BEGIN
  UPDATE totals SET runs = runs - 1, failed = failed - (old.verdict != 'pass');
  INSERT INTO forgotten SELECT old.id, old.plan, old.plan_hash, old.op_hash, old.device
    WHERE old.checked OR old.verdict != 'pass';
END;
CREATE TRIGGER run_changed AFTER UPDATE ON runs BEGIN
  UPDATE totals SET failed = failed + (new.verdict != 'pass') - (old.verdict != 'pass');
  INSERT INTO forgotten VALUES (old.id, old.plan, old.plan_hash, old.op_hash, old.device);
  INSERT INTO summarized SELECT * FROM runs WHERE rowid = new.rowid;
END;
COMMIT;
