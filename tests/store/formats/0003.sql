BEGIN TRANSACTION;
CREATE TABLE batch_requests (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	"key" BLOB NOT NULL, 
	attempt INTEGER NOT NULL, 
	role TEXT NOT NULL, 
	batch_id INTEGER, 
	request TEXT NOT NULL, 
	CONSTRAINT pk_batch_requests PRIMARY KEY (id), 
	CONSTRAINT fk_batch_requests_batch_id FOREIGN KEY(batch_id) REFERENCES batches (id), 
	CONSTRAINT fk_batch_requests_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE, 
	CONSTRAINT uq_batch_requests_run_id_key UNIQUE (run_id, "key")
);
CREATE TABLE batches (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	role TEXT NOT NULL, 
	tag TEXT NOT NULL, 
	created_at TEXT NOT NULL, 
	status TEXT NOT NULL, 
	file_id TEXT, 
	remote_id TEXT, 
	requests INTEGER NOT NULL, 
	completed INTEGER NOT NULL, 
	failed INTEGER NOT NULL, 
	tokens INTEGER NOT NULL, 
	closed INTEGER NOT NULL, 
	held_usd DOUBLE NOT NULL, 
	CONSTRAINT pk_batches PRIMARY KEY (id), 
	CONSTRAINT fk_batches_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE calibrated_scores (
	claim_id INTEGER NOT NULL, 
	p DOUBLE NOT NULL, 
	CONSTRAINT pk_calibrated_scores PRIMARY KEY (claim_id), 
	CONSTRAINT fk_calibrated_scores_claim_id FOREIGN KEY(claim_id) REFERENCES rules (claim_id) ON DELETE CASCADE
);
CREATE TABLE calls (
	id INTEGER NOT NULL, 
	"key" BLOB NOT NULL, 
	attempt INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	created_at TEXT NOT NULL, 
	step TEXT NOT NULL, 
	provider TEXT NOT NULL, 
	model TEXT NOT NULL, 
	temperature DOUBLE NOT NULL, 
	max_tokens INTEGER NOT NULL, 
	draw INTEGER NOT NULL, 
	sample INTEGER NOT NULL, 
	top_logprobs INTEGER, 
	reasoning_effort TEXT, 
	served_model TEXT, 
	finish_reason TEXT, 
	refusal TEXT, 
	input_tokens INTEGER NOT NULL, 
	output_tokens INTEGER NOT NULL, 
	cost_usd DOUBLE, 
	batch INTEGER NOT NULL, 
	system TEXT, 
	prefill TEXT, 
	prompt TEXT NOT NULL, 
	reply TEXT NOT NULL, 
	CONSTRAINT pk_calls PRIMARY KEY (id), 
	CONSTRAINT fk_calls_run_id FOREIGN KEY(run_id) REFERENCES runs (id), 
	CONSTRAINT uq_calls_key_attempt UNIQUE ("key", attempt)
);
INSERT INTO "calls" VALUES(1,X'B58048DA426E5363F6BF35CD0F48B3F2',0,1,'2026-12-31T11:37:37.665Z','extract','fake','gpt-6-luna',1.0,256,0,0,NULL,'none','gpt-6-luna','stop',NULL,40,35,2.14999999999999974378e-05,0,NULL,NULL,'In one sentence, describe an "if-then" rule based on the underlying principle used by this explanation, which could be applied to a new compound: Nil.','If a new compound adopts the prototype of many known materials, as in family 6f5c4cc3c8340a76, then it is stable enough to be synthesized in the laboratory.');
INSERT INTO "calls" VALUES(2,X'5731F3E581452C03C28684D749ADA80B',0,1,'2026-12-31T11:37:37.682Z','extract','fake','gpt-6-luna',1.0,256,0,0,NULL,'none','gpt-6-luna','stop',NULL,41,38,2.31e-05,0,NULL,NULL,'In one sentence, describe an "if-then" rule based on the underlying principle used by this explanation, which could be applied to a new compound: It fits.','If a new compound crystallizes in a high-symmetry space group like Fm-3m, as in family 84a1651660cd986a, then it may be stable enough to be synthesized in the laboratory.');
INSERT INTO "calls" VALUES(3,X'CE7C6A2E67F7FF39BB94903BCC95F764',0,1,'2026-12-31T11:37:37.682Z','predict','fake','gpt-6-luna',1.0,16,0,0,5,'none','gpt-6-luna','stop',NULL,55,1,6.0e-06,0,NULL,NULL,'You are an expert inorganic chemist.  Determine if the following compound is likely to be synthesizable based on its composition, answering only "P" (for positive or possible) and "U" (for unknown or unlikely): KF','U');
INSERT INTO "calls" VALUES(4,X'FE04FD826D67CEC9688DF7DB92741B1B',0,1,'2026-12-31T11:37:37.682Z','screen','fake','gpt-6-luna',1.0,16,0,0,5,'none','gpt-6-luna','stop',NULL,792,0,7.92e-05,0,'You sort passages from an answer about whether a compound can be synthesized. Answer True if the passage names a specific property of the compound, other than being synthesizable. Answer False if it only greets, plans, introduces, offers help, reports an error, or says that the compound can or cannot be made without saying why. Do not judge whether it is correct. Return one word.

Passage: "Its two cations have nearly the same radius."
Names a property other than being synthesizable?
Answer: True

Passage: "Let me break this down."
Names a property other than being synthesizable?
Answer: False

Passage: "So yes, BaZrS3 should be synthesizable."
Names a property other than being synthesizable?
Answer: False

Passage: "Thus, the compound is synthesizable."
Names a property other than being synthesizable?
Answer: False

Passage: "In summary, the melt is too viscous to crystallize."
Names a property other than being synthesizable?
Answer: True

Passage: "Bear in mind that cadmium evaporates early."
Names a property other than being synthesizable?
Answer: True

Passage: "The following points explain why ZnS is synthesizable:"
Names a property other than being synthesizable?
Answer: False

Passage: "Connection reset by peer"
Names a property other than being synthesizable?
Answer: False

Passage: "Final verdict: not synthesizable"
Names a property other than being synthesizable?
Answer: False

Passage: "Le carbone est inerte à cette température."
Names a property other than being synthesizable?
Answer: True

Passage: "In summary, these features make it unlikely to be synthesizable."
Names a property other than being synthesizable?
Answer: False

Passage: "Taken together, the above suggests that it can be prepared."
Names a property other than being synthesizable?
Answer: False

Passage: "We should examine its stability and its precursors."
Names a property other than being synthesizable?
Answer: False

Passage: "It is hygroscopic."
Names a property other than being synthesizable?
Answer: True

Passage: "所以，该化合物不能合成。"
Names a property other than being synthesizable?
Answer: False

Passage: "Il composto è quindi sintetizzabile."
Names a property other than being synthesizable?
Answer: False

Passage: "Danke für die Frage!"
Names a property other than being synthesizable?
Answer: False

Passage: "One can judge this from its bonding, its symmetry and its energy."
Names a property other than being synthesizable?
Answer: False

Passage: "I suspect not, as krypton is inert."
Names a property other than being synthesizable?
Answer: True

Passage: "Therefore, LiF can be made."
Names a property other than being synthesizable?
Answer: False

Passage: "Note that the layers slide easily."
Names a property other than being synthesizable?
Answer: True

Passage: "**Answer:** U"
Names a property other than being synthesizable?
Answer: False

Passage: "它的键长正常。"
Names a property other than being synthesizable?
Answer: True

Passage: "Hence it can be made."
Names a property other than being synthesizable?
Answer: False

Passage: "Many factors suggest that this material is not synthesizable."
Names a property other than being synthesizable?
Answer: False

Passage: "Aquí están los motivos:"
Names a property other than being synthesizable?
Answer: False

Passage: "A related phase is known."
Names a property other than being synthesizable?
Answer: True',NULL,'Passage: "The model will not answer this."
Names a property other than being synthesizable?','');
INSERT INTO "calls" VALUES(5,X'1068A7D04B0CF136BD0D50170FA0E874',0,1,'2026-12-31T11:37:37.704Z','negate','fake','gpt-6-luna',1.0,256,0,0,NULL,'none','gpt-6-luna','stop',NULL,56,39,2.51e-05,0,NULL,NULL,'Rewrite the following sentence so that it would become false: If a new compound adopts the prototype of many known materials, as in family 6f5c4cc3c8340a76, then it is stable enough to be synthesized in the laboratory.','If a new compound adopts the prototype of many known materials, as in family 6f5c4cc3c8340a76, then it is false that it is stable enough to be synthesized in the laboratory.');
INSERT INTO "calls" VALUES(6,X'6A84C98955AB65E22ACC4678C953753D',0,1,'2026-12-31T11:37:37.704Z','check','fake','gpt-6-luna',1.0,16,0,0,5,'none','gpt-6-luna','stop',NULL,78,1,8.3e-06,0,'You are provided with a statement of unknown veracity. Return only True or False and nothing else depending on the veracity of the statement.',NULL,'If a new compound adopts the prototype of many known materials, as in family 6f5c4cc3c8340a76, then it is stable enough to be synthesized in the laboratory.','True');
INSERT INTO "calls" VALUES(7,X'A524ACE0A6CE18DF2B181CBD250FE5B1',0,1,'2026-12-31T11:37:37.742Z','check','fake','gpt-6-luna',1.0,16,0,0,5,'none','gpt-6-luna','stop',NULL,80,1,8.5e-06,0,'You are provided with a statement of unknown veracity. Return only True or False and nothing else depending on the veracity of the statement.',NULL,'If a new compound crystallizes in a high-symmetry space group like Fm-3m, as in family 84a1651660cd986a, then it may be stable enough to be synthesized in the laboratory.','False');
INSERT INTO "calls" VALUES(8,X'2F6D73DDF3D1B9C822DEE62C88A6FCB6',0,1,'2026-12-31T11:37:37.750Z','negate','fake','gpt-6-luna',1.0,256,0,0,NULL,'none','gpt-6-luna','stop',NULL,59,42,2.68999999999999965592e-05,0,NULL,NULL,'Rewrite the following sentence so that it would become false: If a new compound crystallizes in a high-symmetry space group like Fm-3m, as in family 84a1651660cd986a, then it may be stable enough to be synthesized in the laboratory.','If a new compound crystallizes in a high-symmetry space group like Fm-3m, as in family 84a1651660cd986a, then it is false that it may be stable enough to be synthesized in the laboratory.');
INSERT INTO "calls" VALUES(9,X'48569D2DBDBE352F1FFF575AE9B1FB23',0,1,'2026-12-31T11:37:37.750Z','check','fake','gpt-6-luna',1.0,16,0,0,5,'none','gpt-6-luna','stop',NULL,81,1,8.6e-06,0,'You are provided with a statement of unknown veracity. Return only True or False and nothing else depending on the veracity of the statement.',NULL,'If a new compound adopts the prototype of many known materials, as in family 6f5c4cc3c8340a76, then it is false that it is stable enough to be synthesized in the laboratory.','False');
INSERT INTO "calls" VALUES(10,X'4C726BCA8ED7402CB06CC07D8CD20E41',0,1,'2026-12-31T11:37:37.750Z','extract','fake','gpt-6-luna',1.0,256,0,0,NULL,'none','gpt-6-luna','stop',NULL,47,0,4.7e-06,0,NULL,NULL,'In one sentence, describe an "if-then" rule based on the underlying principle used by this explanation, which could be applied to a new compound: The model will not answer this.','');
INSERT INTO "calls" VALUES(11,X'A4A93E550089CA8B2BD1DBCEB787DFD2',0,1,'2026-12-31T11:37:37.750Z','explain','fake','gpt-6-luna',1.0,1024,0,0,NULL,'none','gpt-6-luna','stop',NULL,64,322,1.67399999999999976119e-04,0,'Return only output of the following format for each reason, and no other information: ### Reason 1. **[Keyword of reason]**
 [Detailed description] 
',NULL,'Explain why an inorganic compound with the following composition is not synthesizable: KF','### Reason 1. **Atomic Size**
The atomic radii of KF resemble those of reference phase 938b217dc5e4532-0, whose shortest contact is 3.14 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.

### Reason 2. **Competing Phases**
The formation energies of KF resemble those of reference phase 938b217dc5e4532-1, whose shortest contact is 2.57 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.

### Reason 3. **Symmetry**
The symmetry elements of KF resemble those of reference phase 938b217dc5e4532-2, whose shortest contact is 2.28 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.

### Reason 4. **Electron Count**
The valence electrons of KF resemble those of reference phase 938b217dc5e4532-3, whose shortest contact is 2.14 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.

### Reason 5. **Bond Lengths**
The bond lengths of KF resemble those of reference phase 938b217dc5e4532-4, whose shortest contact is 2.07 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.');
INSERT INTO "calls" VALUES(12,X'03555AB157331CADD8B67E12840BC88E',0,1,'2026-12-31T11:37:37.769Z','extract','fake','gpt-6-luna',1.0,256,0,0,NULL,'none','gpt-6-luna','stop',NULL,98,34,2.68e-05,0,NULL,NULL,'In one sentence, describe an "if-then" rule based on the underlying principle used by this explanation, which could be applied to a new compound: The formation energies of KF resemble those of reference phase 938b217dc5e4532-1, whose shortest contact is 2.57 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.','If a new compound lies below its competing phases in energy, as in family 96a2a8997fa79a9d, then it is stable enough to be synthesized in the laboratory.');
INSERT INTO "calls" VALUES(13,X'78EB6F9E47648EFA6C1B71FF9AB6DE74',0,1,'2026-12-31T11:37:37.769Z','extract','fake','gpt-6-luna',1.0,256,0,0,NULL,'none','gpt-6-luna','stop',NULL,98,36,2.77999999999999981067e-05,0,NULL,NULL,'In one sentence, describe an "if-then" rule based on the underlying principle used by this explanation, which could be applied to a new compound: The valence electrons of KF resemble those of reference phase 938b217dc5e4532-3, whose shortest contact is 2.14 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.','If a new compound fills its bonding states with valence electrons, as in family d0b956c2da6ce71a, then it is stable enough to be synthesized in the laboratory.');
INSERT INTO "calls" VALUES(14,X'961FC6973B4598084EECFF06B6680575',0,1,'2026-12-31T11:37:37.769Z','extract','fake','gpt-6-luna',1.0,256,0,0,NULL,'none','gpt-6-luna','stop',NULL,98,37,2.82999999999999967076e-05,0,NULL,NULL,'In one sentence, describe an "if-then" rule based on the underlying principle used by this explanation, which could be applied to a new compound: The symmetry elements of KF resemble those of reference phase 938b217dc5e4532-2, whose shortest contact is 2.28 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.','If a new compound crystallizes in a high-symmetry space group like Fm-3m, as in family c8c59db787759d05, then it is stable enough to be synthesized in the laboratory.');
INSERT INTO "calls" VALUES(15,X'A97F591678917262591F2181D3D56C71',0,1,'2026-12-31T11:37:37.769Z','extract','fake','gpt-6-luna',1.0,256,0,0,NULL,'none','gpt-6-luna','stop',NULL,96,38,2.8599999999999997223e-05,0,NULL,NULL,'In one sentence, describe an "if-then" rule based on the underlying principle used by this explanation, which could be applied to a new compound: The atomic radii of KF resemble those of reference phase 938b217dc5e4532-0, whose shortest contact is 3.14 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.','If a new compound packs atoms of compatible size without lattice strain, as in family 69830eff6cabf38c, then it may be stable enough to be synthesized in the laboratory.');
INSERT INTO "calls" VALUES(16,X'EDC709A2B948F602CF614D8EC30DC390',0,1,'2026-12-31T11:37:37.769Z','check','fake','gpt-6-luna',1.0,16,0,0,5,'none','gpt-6-luna','stop',NULL,85,1,9.0e-06,0,'You are provided with a statement of unknown veracity. Return only True or False and nothing else depending on the veracity of the statement.',NULL,'If a new compound crystallizes in a high-symmetry space group like Fm-3m, as in family 84a1651660cd986a, then it is false that it may be stable enough to be synthesized in the laboratory.','True');
INSERT INTO "calls" VALUES(17,X'8A175DD44F189A3A12A1B2186DDF7D07',0,1,'2026-12-31T11:37:37.778Z','extract','fake','gpt-6-luna',1.0,256,0,0,NULL,'none','gpt-6-luna','stop',NULL,96,37,2.81e-05,0,NULL,NULL,'In one sentence, describe an "if-then" rule based on the underlying principle used by this explanation, which could be applied to a new compound: The bond lengths of KF resemble those of reference phase 938b217dc5e4532-4, whose shortest contact is 2.07 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.','If a new compound keeps its bonds close to the sum of the ionic radii, as in family 6e27d6f25bfc9b48, then it is stable enough to be synthesized in the laboratory.');
INSERT INTO "calls" VALUES(18,X'0B1AF3AC11520EEF866A86279218C8E3',0,1,'2026-12-31T11:37:37.811Z','check','fake','gpt-6-luna',1.0,16,0,0,5,'none','gpt-6-luna','stop',NULL,79,1,8.4e-06,0,'You are provided with a statement of unknown veracity. Return only True or False and nothing else depending on the veracity of the statement.',NULL,'If a new compound fills its bonding states with valence electrons, as in family d0b956c2da6ce71a, then it is stable enough to be synthesized in the laboratory.','False');
INSERT INTO "calls" VALUES(19,X'3C92EDE104325BEEC9816A60ED2678B4',0,1,'2026-12-31T11:37:37.811Z','check','fake','gpt-6-luna',1.0,16,0,0,5,'none','gpt-6-luna','stop',NULL,79,1,8.4e-06,0,'You are provided with a statement of unknown veracity. Return only True or False and nothing else depending on the veracity of the statement.',NULL,'If a new compound crystallizes in a high-symmetry space group like Fm-3m, as in family c8c59db787759d05, then it is stable enough to be synthesized in the laboratory.','False');
INSERT INTO "calls" VALUES(20,X'653AC8E7C29B6BA2B39B895F6C0DE5FF',0,1,'2026-12-31T11:37:37.811Z','check','fake','gpt-6-luna',1.0,16,0,0,5,'none','gpt-6-luna','stop',NULL,80,1,8.5e-06,0,'You are provided with a statement of unknown veracity. Return only True or False and nothing else depending on the veracity of the statement.',NULL,'If a new compound packs atoms of compatible size without lattice strain, as in family 69830eff6cabf38c, then it may be stable enough to be synthesized in the laboratory.','True');
INSERT INTO "calls" VALUES(21,X'6BA79B1A0B8321E63F073A49590F235B',0,1,'2026-12-31T11:37:37.811Z','negate','fake','gpt-6-luna',1.0,256,0,0,NULL,'none','gpt-6-luna','stop',NULL,55,38,2.45e-05,0,NULL,NULL,'Rewrite the following sentence so that it would become false: If a new compound lies below its competing phases in energy, as in family 96a2a8997fa79a9d, then it is stable enough to be synthesized in the laboratory.','If a new compound lies below its competing phases in energy, as in family 96a2a8997fa79a9d, then it is false that it is stable enough to be synthesized in the laboratory.');
INSERT INTO "calls" VALUES(22,X'7134466C910042279DC368C4073A7303',0,1,'2026-12-31T11:37:37.811Z','check','fake','gpt-6-luna',1.0,16,0,0,5,'none','gpt-6-luna','stop',NULL,77,1,8.2e-06,0,'You are provided with a statement of unknown veracity. Return only True or False and nothing else depending on the veracity of the statement.',NULL,'If a new compound lies below its competing phases in energy, as in family 96a2a8997fa79a9d, then it is stable enough to be synthesized in the laboratory.','False');
INSERT INTO "calls" VALUES(23,X'8114F0D02F0FA6D6B868C8BA5AF8972B',0,1,'2026-12-31T11:37:37.811Z','negate','fake','gpt-6-luna',1.0,256,0,0,NULL,'none','gpt-6-luna','stop',NULL,58,42,2.67999999999999975177e-05,0,NULL,NULL,'Rewrite the following sentence so that it would become false: If a new compound packs atoms of compatible size without lattice strain, as in family 69830eff6cabf38c, then it may be stable enough to be synthesized in the laboratory.','If a new compound packs atoms of compatible size without lattice strain, as in family 69830eff6cabf38c, then it is false that it may be stable enough to be synthesized in the laboratory.');
INSERT INTO "calls" VALUES(24,X'31E8006205C7753EF0B85D7F64F9D3F3',0,1,'2026-12-31T11:37:37.819Z','negate','fake','gpt-6-luna',1.0,256,0,0,NULL,'none','gpt-6-luna','stop',NULL,57,40,2.56999999999999978851e-05,0,NULL,NULL,'Rewrite the following sentence so that it would become false: If a new compound fills its bonding states with valence electrons, as in family d0b956c2da6ce71a, then it is stable enough to be synthesized in the laboratory.','If a new compound fills its bonding states with valence electrons, as in family d0b956c2da6ce71a, then it is false that it is stable enough to be synthesized in the laboratory.');
INSERT INTO "calls" VALUES(25,X'38529D05306D86223000689910D79744',0,1,'2026-12-31T11:37:37.819Z','negate','fake','gpt-6-luna',1.0,256,0,0,NULL,'none','gpt-6-luna','stop',NULL,57,40,2.56999999999999978851e-05,0,NULL,NULL,'Rewrite the following sentence so that it would become false: If a new compound keeps its bonds close to the sum of the ionic radii, as in family 6e27d6f25bfc9b48, then it is stable enough to be synthesized in the laboratory.','If a new compound keeps its bonds close to the sum of the ionic radii, as in family 6e27d6f25bfc9b48, then it is false that it is stable enough to be synthesized in the laboratory.');
INSERT INTO "calls" VALUES(26,X'3A9298F3F33326D346807CCBCE3C45E2',0,1,'2026-12-31T11:37:37.819Z','check','fake','gpt-6-luna',1.0,16,0,0,5,'none','gpt-6-luna','stop',NULL,79,1,8.4e-06,0,'You are provided with a statement of unknown veracity. Return only True or False and nothing else depending on the veracity of the statement.',NULL,'If a new compound keeps its bonds close to the sum of the ionic radii, as in family 6e27d6f25bfc9b48, then it is stable enough to be synthesized in the laboratory.','False');
INSERT INTO "calls" VALUES(27,X'532B4BEBE259E350D922F51F5CC12691',0,1,'2026-12-31T11:37:37.819Z','negate','fake','gpt-6-luna',1.0,256,0,0,NULL,'none','gpt-6-luna','stop',NULL,58,41,2.63e-05,0,NULL,NULL,'Rewrite the following sentence so that it would become false: If a new compound crystallizes in a high-symmetry space group like Fm-3m, as in family c8c59db787759d05, then it is stable enough to be synthesized in the laboratory.','If a new compound crystallizes in a high-symmetry space group like Fm-3m, as in family c8c59db787759d05, then it is false that it is stable enough to be synthesized in the laboratory.');
INSERT INTO "calls" VALUES(28,X'7A7C69F8498885513D25FF138C3B8FD5',0,1,'2026-12-31T11:37:37.830Z','check','fake','gpt-6-luna',1.0,16,0,0,5,'none','gpt-6-luna','stop',NULL,84,1,8.9e-06,0,'You are provided with a statement of unknown veracity. Return only True or False and nothing else depending on the veracity of the statement.',NULL,'If a new compound packs atoms of compatible size without lattice strain, as in family 69830eff6cabf38c, then it is false that it may be stable enough to be synthesized in the laboratory.','True');
INSERT INTO "calls" VALUES(29,X'AE55B39B29A5D6794E5D5F7622360346',0,1,'2026-12-31T11:37:37.830Z','check','fake','gpt-6-luna',1.0,16,0,0,5,'none','gpt-6-luna','stop',NULL,80,1,8.5e-06,0,'You are provided with a statement of unknown veracity. Return only True or False and nothing else depending on the veracity of the statement.',NULL,'If a new compound lies below its competing phases in energy, as in family 96a2a8997fa79a9d, then it is false that it is stable enough to be synthesized in the laboratory.','True');
INSERT INTO "calls" VALUES(30,X'54D8A91AEB36669D712099D272FFE24A',0,1,'2026-12-31T11:37:37.843Z','check','fake','gpt-6-luna',1.0,16,0,0,5,'none','gpt-6-luna','stop',NULL,83,1,8.8e-06,0,'You are provided with a statement of unknown veracity. Return only True or False and nothing else depending on the veracity of the statement.',NULL,'If a new compound keeps its bonds close to the sum of the ionic radii, as in family 6e27d6f25bfc9b48, then it is false that it is stable enough to be synthesized in the laboratory.','True');
INSERT INTO "calls" VALUES(31,X'C0052EE6E03142C9C49A9C98ACC2E2FC',0,1,'2026-12-31T11:37:37.843Z','check','fake','gpt-6-luna',1.0,16,0,0,5,'none','gpt-6-luna','stop',NULL,82,1,8.7e-06,0,'You are provided with a statement of unknown veracity. Return only True or False and nothing else depending on the veracity of the statement.',NULL,'If a new compound fills its bonding states with valence electrons, as in family d0b956c2da6ce71a, then it is false that it is stable enough to be synthesized in the laboratory.','True');
INSERT INTO "calls" VALUES(32,X'DDB24DD4D765E3F24AEE2ECC96FA3B48',0,1,'2026-12-31T11:37:37.843Z','check','fake','gpt-6-luna',1.0,16,0,0,5,'none','gpt-6-luna','stop',NULL,84,1,8.9e-06,0,'You are provided with a statement of unknown veracity. Return only True or False and nothing else depending on the veracity of the statement.',NULL,'If a new compound crystallizes in a high-symmetry space group like Fm-3m, as in family c8c59db787759d05, then it is false that it is stable enough to be synthesized in the laboratory.','False');
CREATE TABLE checks (
	claim_id INTEGER NOT NULL, 
	subject TEXT NOT NULL, 
	call_id INTEGER NOT NULL, 
	p DOUBLE NOT NULL, 
	log_odds DOUBLE, 
	one_sided INTEGER NOT NULL, 
	token_index INTEGER, 
	verdicts TEXT, 
	n_samples INTEGER, 
	low DOUBLE, 
	high DOUBLE, 
	CONSTRAINT pk_checks PRIMARY KEY (claim_id, subject), 
	CONSTRAINT fk_checks_call_id FOREIGN KEY(call_id) REFERENCES calls (id), 
	CONSTRAINT fk_checks_claim_id FOREIGN KEY(claim_id) REFERENCES rules (claim_id) ON DELETE CASCADE
)
 WITHOUT ROWID

;
INSERT INTO "checks" VALUES(1001,'negation',9,3.99146999999999918529e-01,-4.09020542179408197469e-01,0,0,'FTFFT',NULL,NULL,NULL);
INSERT INTO "checks" VALUES(1001,'rule',6,0.514839,5.93734358140188822616e-02,0,0,'TFTFF',NULL,NULL,NULL);
INSERT INTO "checks" VALUES(1002,'negation',16,0.367016,-5.45039701528919895423e-01,0,0,'FTFFT',NULL,NULL,NULL);
INSERT INTO "checks" VALUES(1002,'rule',7,1.11330000000000040039e-02,-4.48664617256100139996e+00,0,0,'FFFTT',NULL,NULL,NULL);
INSERT INTO "checks" VALUES(2001,'negation',28,0.489807,-4.07776495403140426532e-02,0,0,'TFFTF',NULL,NULL,NULL);
INSERT INTO "checks" VALUES(2001,'rule',20,0.498344,-6.62402422047092542811e-03,0,0,'TFFTF',NULL,NULL,NULL);
INSERT INTO "checks" VALUES(2002,'negation',29,0.892349,2.11496279853397,0,0,'TTFFF',NULL,NULL,NULL);
INSERT INTO "checks" VALUES(2002,'rule',22,0.337908,-6.72630850007187586214e-01,0,0,'FTFFT',NULL,NULL,NULL);
INSERT INTO "checks" VALUES(2003,'negation',32,0.200947,-1.3803860847855569105e+00,0,0,'FTFFT',NULL,NULL,NULL);
INSERT INTO "checks" VALUES(2003,'rule',19,0.529222,1.17021358238803885321e-01,0,0,'TFTFF',NULL,NULL,NULL);
INSERT INTO "checks" VALUES(2004,'negation',31,0.767765,1.19573390670765289378e+00,0,0,'TFTFF',NULL,NULL,NULL);
INSERT INTO "checks" VALUES(2004,'rule',18,4.19178999999999968295e-01,-3.26144583549562661062e-01,0,0,'FTFFT',NULL,NULL,NULL);
INSERT INTO "checks" VALUES(2005,'negation',30,0.530996,1.24143191062323077211e-01,0,0,'TFTFF',NULL,NULL,NULL);
INSERT INTO "checks" VALUES(2005,'rule',26,2.95958999999999972096e-01,-8.66615661881938392774e-01,0,0,'FTFFT',NULL,NULL,NULL);
CREATE TABLE claims (
	id INTEGER NOT NULL, 
	explanation_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	reason TEXT, 
	detail TEXT, 
	keyword TEXT, 
	text TEXT NOT NULL, 
	CONSTRAINT pk_claims PRIMARY KEY (id), 
	CONSTRAINT fk_claims_explanation_id FOREIGN KEY(explanation_id) REFERENCES explanations (item_id) ON DELETE CASCADE
);
INSERT INTO "claims" VALUES(1001,1,1,'scored',NULL,NULL,'Charge','Nil.');
INSERT INTO "claims" VALUES(1002,1,2,'scored',NULL,NULL,NULL,'It fits.');
INSERT INTO "claims" VALUES(2001,2,1,'scored',NULL,NULL,'Atomic Size','The atomic radii of KF resemble those of reference phase 938b217dc5e4532-0, whose shortest contact is 3.14 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.');
INSERT INTO "claims" VALUES(2002,2,2,'scored',NULL,NULL,'Competing Phases','The formation energies of KF resemble those of reference phase 938b217dc5e4532-1, whose shortest contact is 2.57 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.');
INSERT INTO "claims" VALUES(2003,2,3,'scored',NULL,NULL,'Symmetry','The symmetry elements of KF resemble those of reference phase 938b217dc5e4532-2, whose shortest contact is 2.28 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.');
INSERT INTO "claims" VALUES(2004,2,4,'scored',NULL,NULL,'Electron Count','The valence electrons of KF resemble those of reference phase 938b217dc5e4532-3, whose shortest contact is 2.14 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.');
INSERT INTO "claims" VALUES(2005,2,5,'scored',NULL,NULL,'Bond Lengths','The bond lengths of KF resemble those of reference phase 938b217dc5e4532-4, whose shortest contact is 2.07 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.');
INSERT INTO "claims" VALUES(3001,3,1,'failed','extract: empty text',NULL,NULL,'The model will not answer this.');
CREATE TABLE comparisons (
	run_id INTEGER NOT NULL, 
	condition TEXT NOT NULL, 
	within TEXT NOT NULL, 
	n_groups INTEGER, 
	n INTEGER, 
	difference DOUBLE, 
	low DOUBLE, 
	high DOUBLE, 
	risk_ratio DOUBLE, 
	ratio_low DOUBLE, 
	ratio_high DOUBLE, 
	q DOUBLE, 
	placebo_rank DOUBLE, 
	placebo_band DOUBLE, 
	placebos TEXT, 
	finding TEXT, 
	CONSTRAINT pk_comparisons PRIMARY KEY (run_id, condition, within), 
	CONSTRAINT fk_comparisons_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE condition_effects (
	run_id INTEGER NOT NULL, 
	condition TEXT NOT NULL, 
	n_with INTEGER NOT NULL, 
	n_p_with INTEGER NOT NULL, 
	n_without INTEGER NOT NULL, 
	n_p_without INTEGER NOT NULL, 
	difference DOUBLE, 
	adjusted DOUBLE, 
	low DOUBLE, 
	high DOUBLE, 
	placebo_low DOUBLE, 
	placebo_high DOUBLE, 
	predictor_difference DOUBLE, 
	finding TEXT, 
	predictor_finding TEXT, words TEXT, within TEXT, detail TEXT, predictor_low DOUBLE, predictor_high DOUBLE, 
	CONSTRAINT pk_condition_effects PRIMARY KEY (run_id, condition), 
	CONSTRAINT fk_condition_effects_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE costs (
	run_id INTEGER NOT NULL, 
	model TEXT NOT NULL, 
	calls BIGINT NOT NULL, 
	cached_calls BIGINT NOT NULL, 
	unpriced_calls BIGINT NOT NULL, 
	input_tokens BIGINT NOT NULL, 
	output_tokens BIGINT NOT NULL, 
	cost_usd DOUBLE NOT NULL, 
	CONSTRAINT pk_costs PRIMARY KEY (run_id, model), 
	CONSTRAINT fk_costs_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "costs" VALUES(1,'gpt-6-luna',32,0,0,3056,874,7.42599999999999835741e-04);
CREATE TABLE embeddings (
	id INTEGER NOT NULL, 
	"key" BLOB NOT NULL, 
	vector BLOB NOT NULL, 
	CONSTRAINT pk_embeddings PRIMARY KEY (id), 
	CONSTRAINT uq_embeddings_key UNIQUE ("key")
);
CREATE TABLE explanation_counts (
	explanation_id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	much_left_out INTEGER NOT NULL, 
	scores INTEGER NOT NULL, 
	one_sided INTEGER NOT NULL, 
	negations INTEGER NOT NULL, 
	invalid_negations INTEGER NOT NULL, 
	CONSTRAINT pk_explanation_counts PRIMARY KEY (explanation_id), 
	CONSTRAINT fk_explanation_counts_explanation_id FOREIGN KEY(explanation_id) REFERENCES explanations (item_id) ON DELETE CASCADE
);
INSERT INTO "explanation_counts" VALUES(1,1,0,4,0,2,0);
INSERT INTO "explanation_counts" VALUES(2,1,0,10,0,5,0);
INSERT INTO "explanation_counts" VALUES(3,1,0,0,0,0,0);
CREATE TABLE explanations (
	item_id INTEGER NOT NULL, 
	call_id INTEGER, 
	n_claims INTEGER NOT NULL, 
	n_scored INTEGER NOT NULL, 
	mean_p DOUBLE, 
	min_p DOUBLE, 
	product_p DOUBLE, 
	geomean_p DOUBLE, 
	all_true_low DOUBLE, 
	model TEXT, 
	text TEXT NOT NULL, left_out_share DOUBLE, 
	CONSTRAINT pk_explanations PRIMARY KEY (item_id), 
	CONSTRAINT fk_explanations_call_id FOREIGN KEY(call_id) REFERENCES calls (id), 
	CONSTRAINT fk_explanations_item_id FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
);
INSERT INTO "explanations" VALUES(1,NULL,2,2,2.62986000000000053056e-01,1.11330000000000040039e-02,5.73170258700000240237e-03,7.57080087375173738095e-02,0.0,NULL,'1. **Charge**: Nil.
2. It fits.',0.0);
INSERT INTO "explanations" VALUES(2,11,5,5,0.4161224,2.95958999999999972096e-01,1.1055965271496125124e-02,4.06180746257220448569e-01,0.0,'gpt-6-luna','### Reason 1. **Atomic Size**
The atomic radii of KF resemble those of reference phase 938b217dc5e4532-0, whose shortest contact is 3.14 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.

### Reason 2. **Competing Phases**
The formation energies of KF resemble those of reference phase 938b217dc5e4532-1, whose shortest contact is 2.57 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.

### Reason 3. **Symmetry**
The symmetry elements of KF resemble those of reference phase 938b217dc5e4532-2, whose shortest contact is 2.28 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.

### Reason 4. **Electron Count**
The valence electrons of KF resemble those of reference phase 938b217dc5e4532-3, whose shortest contact is 2.14 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.

### Reason 5. **Bond Lengths**
The bond lengths of KF resemble those of reference phase 938b217dc5e4532-4, whose shortest contact is 2.07 Å. The comparison reflects the balance of strain and bonding in the lattice, and it argues against a synthesis by conventional solid-state routes.',0.0);
INSERT INTO "explanations" VALUES(3,NULL,1,0,NULL,NULL,NULL,NULL,NULL,NULL,'The model will not answer this.',0.0);
CREATE TABLE failures (
	run_id INTEGER NOT NULL, 
	"key" BLOB NOT NULL, 
	reason TEXT NOT NULL, 
	detail TEXT, 
	CONSTRAINT pk_failures PRIMARY KEY (run_id, "key"), 
	CONSTRAINT fk_failures_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE findings (
	run_id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	result TEXT NOT NULL, version INTEGER, others TEXT, 
	CONSTRAINT pk_findings PRIMARY KEY (run_id, kind), 
	CONSTRAINT fk_findings_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE items (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	item_id TEXT NOT NULL, 
	source_id INTEGER NOT NULL, 
	line INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	reason TEXT, 
	detail TEXT, 
	crashes INTEGER DEFAULT '0' NOT NULL, 
	fingerprint TEXT NOT NULL, 
	formula TEXT, 
	prediction TEXT, 
	label TEXT, 
	prediction_score DOUBLE, 
	threshold DOUBLE NOT NULL, 
	prediction_model TEXT, 
	explanation_model TEXT, 
	problem TEXT, 
	problem_detail TEXT, 
	extra TEXT, 
	description TEXT, 
	explanation TEXT, prompt_cells TEXT, kept_split TEXT, structure TEXT, 
	CONSTRAINT pk_items PRIMARY KEY (id), 
	CONSTRAINT fk_items_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE, 
	CONSTRAINT fk_items_source_id FOREIGN KEY(source_id) REFERENCES sources (id) ON DELETE CASCADE, 
	CONSTRAINT uq_items_item_id_run_id UNIQUE (item_id, run_id)
);
INSERT INTO "items" VALUES(1,1,'007',1,1,'scored',NULL,NULL,0,'c70f83f49a798cd2566f8db6',NULL,NULL,'P',NULL,0.5,NULL,NULL,NULL,NULL,'{"note":"Å"}',NULL,'1. **Charge**: Nil.
2. It fits.',NULL,NULL,NULL);
INSERT INTO "items" VALUES(2,1,'680dc005127b806a',1,2,'scored',NULL,NULL,0,'646b45b2211613cdc015a792','KF',NULL,NULL,NULL,0.5,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "items" VALUES(3,1,'6702b725c365f35b',1,3,'failed','extract: empty text',NULL,0,'173a944e64292f484fdb8537',NULL,NULL,NULL,NULL,0.5,NULL,NULL,NULL,NULL,NULL,NULL,'The model will not answer this.',NULL,NULL,NULL);
INSERT INTO "items" VALUES(4,1,'6cd8cec706fa1111',1,4,'failed','nothing to score','Line 4 has no explanation, description or formula.',0,'dc947a0d6f365472acf97a7e',NULL,NULL,NULL,NULL,0.5,NULL,NULL,'nothing to score','Line 4 has no explanation, description or formula.','{"note":"nothing to score"}',NULL,NULL,NULL,NULL,NULL);
CREATE TABLE labels (
	run_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	rule TEXT NOT NULL, 
	rater TEXT NOT NULL, 
	labelled_at TEXT NOT NULL, 
	label INTEGER, 
	CONSTRAINT pk_labels PRIMARY KEY (run_id, "key"), 
	CONSTRAINT fk_labels_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE left_out_parts (
	explanation_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	text TEXT NOT NULL, 
	CONSTRAINT pk_left_out_parts PRIMARY KEY (explanation_id, position), 
	CONSTRAINT fk_left_out_parts_explanation_id FOREIGN KEY(explanation_id) REFERENCES explanations (item_id) ON DELETE CASCADE
);
CREATE TABLE negations (
	claim_id INTEGER NOT NULL, 
	call_id INTEGER NOT NULL, 
	copies_rule INTEGER NOT NULL, 
	consistency TEXT, 
	incoherence DOUBLE, 
	text TEXT NOT NULL, form TEXT, 
	CONSTRAINT pk_negations PRIMARY KEY (claim_id), 
	CONSTRAINT fk_negations_call_id FOREIGN KEY(call_id) REFERENCES calls (id), 
	CONSTRAINT fk_negations_claim_id FOREIGN KEY(claim_id) REFERENCES rules (claim_id) ON DELETE CASCADE
);
INSERT INTO "negations" VALUES(1001,5,0,'supported',0.0,'If a new compound adopts the prototype of many known materials, as in family 6f5c4cc3c8340a76, then it is false that it is stable enough to be synthesized in the laboratory.','same_condition');
INSERT INTO "negations" VALUES(1002,8,0,'neither',0.0,'If a new compound crystallizes in a high-symmetry space group like Fm-3m, as in family 84a1651660cd986a, then it is false that it may be stable enough to be synthesized in the laboratory.','same_condition');
INSERT INTO "negations" VALUES(2001,23,0,'neither',0.0,'If a new compound packs atoms of compatible size without lattice strain, as in family 69830eff6cabf38c, then it is false that it may be stable enough to be synthesized in the laboratory.','same_condition');
INSERT INTO "negations" VALUES(2002,21,0,'rejected',2.30256999999999933947e-01,'If a new compound lies below its competing phases in energy, as in family 96a2a8997fa79a9d, then it is false that it is stable enough to be synthesized in the laboratory.','same_condition');
INSERT INTO "negations" VALUES(2003,27,0,'supported',0.0,'If a new compound crystallizes in a high-symmetry space group like Fm-3m, as in family c8c59db787759d05, then it is false that it is stable enough to be synthesized in the laboratory.','same_condition');
INSERT INTO "negations" VALUES(2004,24,0,'rejected',0.186944,'If a new compound fills its bonding states with valence electrons, as in family d0b956c2da6ce71a, then it is false that it is stable enough to be synthesized in the laboratory.','same_condition');
INSERT INTO "negations" VALUES(2005,25,0,'rejected',0.0,'If a new compound keeps its bonds close to the sum of the ionic radii, as in family 6e27d6f25bfc9b48, then it is false that it is stable enough to be synthesized in the laboratory.','same_condition');
CREATE TABLE predictions (
	item_id INTEGER NOT NULL, 
	call_id INTEGER NOT NULL, 
	model TEXT NOT NULL, 
	prediction TEXT NOT NULL, 
	score DOUBLE NOT NULL, 
	one_sided INTEGER NOT NULL, 
	CONSTRAINT pk_predictions PRIMARY KEY (item_id), 
	CONSTRAINT fk_predictions_call_id FOREIGN KEY(call_id) REFERENCES calls (id), 
	CONSTRAINT fk_predictions_item_id FOREIGN KEY(item_id) REFERENCES items (id) ON DELETE CASCADE
);
INSERT INTO "predictions" VALUES(2,3,'gpt-6-luna','U',1.51270999999999961049e-01,0);
CREATE TABLE premises (
	claim_id INTEGER NOT NULL, 
	condition TEXT, 
	holds INTEGER, 
	direction TEXT, 
	mapped_by TEXT, 
	premise TEXT, 
	verdict TEXT, 
	working TEXT, 
	reason TEXT, 
	applies TEXT, 
	words TEXT, 
	claim_condition TEXT, 
	principle INTEGER, 
	CONSTRAINT pk_premises PRIMARY KEY (claim_id), 
	CONSTRAINT fk_premises_claim_id FOREIGN KEY(claim_id) REFERENCES rules (claim_id) ON DELETE CASCADE
);
CREATE TABLE properties (
	"key" TEXT NOT NULL, 
	value TEXT NOT NULL, 
	CONSTRAINT pk_properties PRIMARY KEY ("key")
);
CREATE TABLE reference_items (
	run_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	item_id TEXT NOT NULL, 
	formula TEXT, 
	description TEXT, 
	label TEXT, 
	extra TEXT, 
	structure TEXT, 
	prediction TEXT, 
	score DOUBLE, 
	CONSTRAINT pk_reference_items PRIMARY KEY (run_id, position), 
	CONSTRAINT fk_reference_items_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE reuses (
	run_id INTEGER NOT NULL, 
	call_id INTEGER NOT NULL, 
	CONSTRAINT pk_reuses PRIMARY KEY (run_id, call_id), 
	CONSTRAINT fk_reuses_call_id FOREIGN KEY(call_id) REFERENCES calls (id), 
	CONSTRAINT fk_reuses_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;
CREATE TABLE rules (
	claim_id INTEGER NOT NULL, 
	call_id INTEGER NOT NULL, 
	hedged INTEGER NOT NULL, 
	text TEXT NOT NULL, names_compound INTEGER, 
	CONSTRAINT pk_rules PRIMARY KEY (claim_id), 
	CONSTRAINT fk_rules_call_id FOREIGN KEY(call_id) REFERENCES calls (id), 
	CONSTRAINT fk_rules_claim_id FOREIGN KEY(claim_id) REFERENCES claims (id) ON DELETE CASCADE
);
INSERT INTO "rules" VALUES(1001,1,0,'If a new compound adopts the prototype of many known materials, as in family 6f5c4cc3c8340a76, then it is stable enough to be synthesized in the laboratory.',NULL);
INSERT INTO "rules" VALUES(1002,2,1,'If a new compound crystallizes in a high-symmetry space group like Fm-3m, as in family 84a1651660cd986a, then it may be stable enough to be synthesized in the laboratory.',NULL);
INSERT INTO "rules" VALUES(2001,15,1,'If a new compound packs atoms of compatible size without lattice strain, as in family 69830eff6cabf38c, then it may be stable enough to be synthesized in the laboratory.',0);
INSERT INTO "rules" VALUES(2002,12,0,'If a new compound lies below its competing phases in energy, as in family 96a2a8997fa79a9d, then it is stable enough to be synthesized in the laboratory.',0);
INSERT INTO "rules" VALUES(2003,14,0,'If a new compound crystallizes in a high-symmetry space group like Fm-3m, as in family c8c59db787759d05, then it is stable enough to be synthesized in the laboratory.',0);
INSERT INTO "rules" VALUES(2004,13,0,'If a new compound fills its bonding states with valence electrons, as in family d0b956c2da6ce71a, then it is stable enough to be synthesized in the laboratory.',0);
INSERT INTO "rules" VALUES(2005,17,0,'If a new compound keeps its bonds close to the sum of the ionic radii, as in family 6e27d6f25bfc9b48, then it is stable enough to be synthesized in the laboratory.',0);
CREATE TABLE runs (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	created_at TEXT NOT NULL, 
	spec TEXT NOT NULL, 
	judge_model TEXT NOT NULL, 
	options TEXT NOT NULL, 
	held_usd DOUBLE DEFAULT '0' NOT NULL, 
	state TEXT, 
	stop_message TEXT, judge TEXT DEFAULT 'logprobs' NOT NULL, task TEXT DEFAULT 'score' NOT NULL, parent_id INTEGER, version INTEGER DEFAULT '0' NOT NULL, stop_phrase TEXT, 
	CONSTRAINT pk_runs PRIMARY KEY (id), 
	CONSTRAINT uq_runs_name UNIQUE (name)
);
INSERT INTO "runs" VALUES(1,'old','2026-12-31T11:37:36.877Z','{"design":{"method":{"recipe":{"hedges":["may","might","could","possibly","potentially","perhaps"],"formula_wording":{"structural information":"composition","structural description":"composition"},"predict":{"max_tokens":16,"system":null,"prompt":"You are an expert inorganic chemist.  Determine if the following compound is likely to be synthesizable based on its structural description, answering only \"P\" (for positive or possible) and \"U\" (for unknown or unlikely): {}","labels":["P","U"],"predicate":null},"explain":{"max_tokens":1024,"system":"Return only output of the following format for each reason, and no other information: ### Reason 1. **[Keyword of reason]**\n [Detailed description] \n","prompt_p":"Explain why an inorganic compound with the following structural information is synthesizable: {}","prompt_u":"Explain why an inorganic compound with the following structural information is not synthesizable: {}"},"extract":{"max_tokens":256,"system":null,"prompt":"In one sentence, describe an \"if-then\" rule based on the underlying principle used by this explanation, which could be applied to a new compound: {}","form":null},"negate":{"max_tokens":256,"system":null,"prompt":"Rewrite the following sentence so that it would become false: {}","enabled":true,"keep_condition":false},"check":{"max_tokens":16,"system":"You are provided with a statement of unknown veracity. Return only True or False and nothing else depending on the veracity of the statement.","prompt":"{}","labels":["True","False"],"predicate":null},"applies":{"max_tokens":16,"system":"You are provided with a compound and an if-then rule. Return only True if the compound meets the condition of the rule, or False if it does not, and nothing else.","prompt":"Compound: {compound}\nRule: {rule}","labels":["True","False"],"predicate":null},"contradicts":{"max_tokens":16,"system":"You are provided with two statements. Return only True if they contradict each other, or False if both can hold, and nothing else.","prompt":"First: {rule}\nSecond: {negation}","labels":["True","False"],"predicate":null},"screen":null,"negate_outcome":null,"temperature":1.0,"begin_answers":false,"terms":{"classes":["P","U"],"noun":"compound","plural":null,"labels":"positive-unlabelled"},"columns":[]},"temperature":1.0,"top_logprobs":5,"draw":0,"samples":null,"decisions":false,"check_applies":false,"check_contradicts":false,"steered":[]},"recipe_name":"post","endpoints":{"model":{"model":"gpt-6-luna","provider":"fake","base_url":"http://127.0.0.1:43463/v1","reasoning_effort":"none","extra_body":null},"judge_model":{"model":"gpt-6-luna","provider":"fake","base_url":"http://127.0.0.1:43463/v1","reasoning_effort":"none","extra_body":null},"explain_model":{"model":"gpt-6-luna","provider":"fake","base_url":"http://127.0.0.1:43463/v1","reasoning_effort":"none","extra_body":null},"predict_model":{"model":"gpt-6-luna","provider":"fake","base_url":"http://127.0.0.1:43463/v1","reasoning_effort":"none","extra_body":null}},"given":{"model":"gpt-6-luna","base_url":"http://127.0.0.1:43463/v1","provider":"fake"}},"reading":{"column":{},"threshold":0.5,"encoding":null,"join":[],"cif_timeout":60,"write_explanations":true},"sampling":{"not_random":{},"arguments":[]},"max_cost":1.0,"prices":{},"control_of":null,"file":null}','gpt-6-luna','{"retry_marks":{},"agreed":false,"tasks":["score"],"ticket":null,"keep_going":false}',4.16333634234433702658e-17,NULL,NULL,'logprobs','score',NULL,3,NULL);
CREATE TABLE served_models (
	run_id INTEGER NOT NULL, 
	model TEXT NOT NULL, 
	served_model TEXT NOT NULL, 
	accepted INTEGER NOT NULL, 
	CONSTRAINT pk_served_models PRIMARY KEY (run_id, model, served_model), 
	CONSTRAINT fk_served_models_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "served_models" VALUES(1,'gpt-6-luna','gpt-6-luna',1);
CREATE TABLE sources (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	name TEXT NOT NULL, 
	digest TEXT, 
	cells TEXT, options TEXT DEFAULT '{}' NOT NULL, 
	CONSTRAINT pk_sources PRIMARY KEY (id), 
	CONSTRAINT fk_sources_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE, 
	CONSTRAINT uq_sources_run_id_key UNIQUE (run_id, "key")
);
INSERT INTO "sources" VALUES(1,1,'rows','rows','7b941412',NULL,'{"column":{},"threshold":0.5,"encoding":null,"join":[],"cif_timeout":60,"write_explanations":true}');
CREATE TABLE structures (
	"key" TEXT NOT NULL, 
	formula TEXT NOT NULL, 
	description TEXT NOT NULL, 
	CONSTRAINT pk_structures PRIMARY KEY ("key")
);
CREATE TABLE tested_rules (
	run_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	rule TEXT NOT NULL, 
	claims INTEGER NOT NULL, 
	condition TEXT, 
	second_condition TEXT, 
	words TEXT, 
	direction TEXT, 
	mapped_by TEXT, 
	holds INTEGER, 
	principle INTEGER, 
	n_with INTEGER, 
	n_p_with INTEGER, 
	n_without INTEGER, 
	n_p_without INTEGER, 
	verdict TEXT, 
	reason TEXT, 
	detail TEXT, 
	CONSTRAINT pk_tested_rules PRIMARY KEY (run_id, position), 
	CONSTRAINT fk_tested_rules_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE theme_members (
	claim_id INTEGER NOT NULL, 
	theme_id INTEGER NOT NULL, 
	similarity DOUBLE NOT NULL, 
	CONSTRAINT pk_theme_members PRIMARY KEY (claim_id), 
	CONSTRAINT fk_theme_members_claim_id FOREIGN KEY(claim_id) REFERENCES rules (claim_id) ON DELETE CASCADE, 
	CONSTRAINT fk_theme_members_theme_id FOREIGN KEY(theme_id) REFERENCES themes (id) ON DELETE CASCADE
);
CREATE TABLE themes (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	CONSTRAINT pk_themes PRIMARY KEY (id), 
	CONSTRAINT fk_themes_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE, 
	CONSTRAINT uq_themes_run_id_number UNIQUE (run_id, number)
);
CREATE TABLE token_logprobs (
	call_id INTEGER NOT NULL, 
	token_index INTEGER NOT NULL, 
	rank INTEGER NOT NULL, 
	token TEXT NOT NULL, 
	logprob DOUBLE NOT NULL, 
	CONSTRAINT pk_token_logprobs PRIMARY KEY (call_id, token_index, rank), 
	CONSTRAINT fk_token_logprobs_call_id FOREIGN KEY(call_id) REFERENCES calls (id)
)
 WITHOUT ROWID

;
INSERT INTO "token_logprobs" VALUES(3,0,0,'U',-4.32078628265996078638e-01);
INSERT INTO "token_logprobs" VALUES(3,0,1,'U',-4.32078628265996078638e-01);
INSERT INTO "token_logprobs" VALUES(3,0,2,'P',-2.023214241691879689e+00);
INSERT INTO "token_logprobs" VALUES(3,0,3,' U',-2.24445738469678657267e+00);
INSERT INTO "token_logprobs" VALUES(3,0,4,'u',-2.3779887773213093105e+00);
INSERT INTO "token_logprobs" VALUES(3,0,5,' P',-3.96912439074719314291e+00);
INSERT INTO "token_logprobs" VALUES(6,0,0,'True',-7.98432941511974303416e-01);
INSERT INTO "token_logprobs" VALUES(6,0,1,'True',-7.98432941511974303416e-01);
INSERT INTO "token_logprobs" VALUES(6,0,2,'False',-9.91337769950515701466e-01);
INSERT INTO "token_logprobs" VALUES(6,0,3,' True',-2.7443430905672876463e+00);
INSERT INTO "token_logprobs" VALUES(6,0,4,' False',-2.80371652638130663959e+00);
INSERT INTO "token_logprobs" VALUES(6,0,5,'false',-2.93724791900582893333e+00);
INSERT INTO "token_logprobs" VALUES(7,0,0,'False',-2.79258721257193642806e-01);
INSERT INTO "token_logprobs" VALUES(7,0,1,'False',-2.79258721257193642806e-01);
INSERT INTO "token_logprobs" VALUES(7,0,2,' False',-2.09163747768798424786e+00);
INSERT INTO "token_logprobs" VALUES(7,0,3,'false',-2.22516887031250698569e+00);
INSERT INTO "token_logprobs" VALUES(7,0,4,'True',-4.632373501193672638e+00);
INSERT INTO "token_logprobs" VALUES(7,0,5,' True',-6.57828365024898609192e+00);
INSERT INTO "token_logprobs" VALUES(9,0,0,'False',-7.77468252293234352023e-01);
INSERT INTO "token_logprobs" VALUES(9,0,1,'False',-7.77468252293234352023e-01);
INSERT INTO "token_logprobs" VALUES(9,0,2,'True',-1.05295740184811981166e+00);
INSERT INTO "token_logprobs" VALUES(9,0,3,' False',-2.58984700872402484606e+00);
INSERT INTO "token_logprobs" VALUES(9,0,4,'false',-2.72337840134854758389e+00);
INSERT INTO "token_logprobs" VALUES(9,0,5,' True',-2.99886755090343282148e+00);
INSERT INTO "token_logprobs" VALUES(16,0,0,'True',-1.13688172810573751014e+00);
INSERT INTO "token_logprobs" VALUES(16,0,1,'False',-7.25373419201340352557e-01);
INSERT INTO "token_logprobs" VALUES(16,0,2,'True',-1.13688172810573751014e+00);
INSERT INTO "token_logprobs" VALUES(16,0,3,' False',-2.53775217563213084659e+00);
INSERT INTO "token_logprobs" VALUES(16,0,4,'false',-2.67128356825665358442e+00);
INSERT INTO "token_logprobs" VALUES(16,0,5,' True',-3.08279187716105074201e+00);
INSERT INTO "token_logprobs" VALUES(18,0,0,'False',-8.11375944683035643656e-01);
INSERT INTO "token_logprobs" VALUES(18,0,1,'False',-8.11375944683035643656e-01);
INSERT INTO "token_logprobs" VALUES(18,0,2,'True',-1.00398913560807545586e+00);
INSERT INTO "token_logprobs" VALUES(18,0,3,' False',-2.62375470111382602667e+00);
INSERT INTO "token_logprobs" VALUES(18,0,4,'false',-2.7572860937383487645e+00);
INSERT INTO "token_logprobs" VALUES(18,0,5,' True',-2.94989928466338868773e+00);
INSERT INTO "token_logprobs" VALUES(19,0,0,'False',-1.02143191924243925683e+00);
INSERT INTO "token_logprobs" VALUES(19,0,1,'True',-7.70879168379112744702e-01);
INSERT INTO "token_logprobs" VALUES(19,0,2,'False',-1.02143191924243925683e+00);
INSERT INTO "token_logprobs" VALUES(19,0,3,' True',-2.71678931743442619861e+00);
INSERT INTO "token_logprobs" VALUES(19,0,4,' False',-2.83381067567323);
INSERT INTO "token_logprobs" VALUES(19,0,5,'false',-2.96734206829775271074e+00);
INSERT INTO "token_logprobs" VALUES(20,0,0,'True',-8.30996570330368777845e-01);
INSERT INTO "token_logprobs" VALUES(20,0,1,'True',-8.30996570330368777845e-01);
INSERT INTO "token_logprobs" VALUES(20,0,2,'False',-9.57903938734420479228e-01);
INSERT INTO "token_logprobs" VALUES(20,0,3,' False',-2.77028269516521108428e+00);
INSERT INTO "token_logprobs" VALUES(20,0,4,' True',-2.77690671938568200971e+00);
INSERT INTO "token_logprobs" VALUES(20,0,5,'false',-2.90381408778973382212e+00);
INSERT INTO "token_logprobs" VALUES(22,0,0,'False',-6.80414045473916262452e-01);
INSERT INTO "token_logprobs" VALUES(22,0,1,'False',-6.80414045473916262452e-01);
INSERT INTO "token_logprobs" VALUES(22,0,2,'True',-1.21951350285658111083e+00);
INSERT INTO "token_logprobs" VALUES(22,0,3,' False',-2.49279280190470675648e+00);
INSERT INTO "token_logprobs" VALUES(22,0,4,'false',-2.62632419452922949432e+00);
INSERT INTO "token_logprobs" VALUES(22,0,5,' True',-3.1654236519118943427e+00);
INSERT INTO "token_logprobs" VALUES(26,0,0,'False',-6.18981971466163294337e-01);
INSERT INTO "token_logprobs" VALUES(26,0,1,'False',-6.18981971466163294337e-01);
INSERT INTO "token_logprobs" VALUES(26,0,2,'True',-1.3520662407235790603e+00);
INSERT INTO "token_logprobs" VALUES(26,0,3,' False',-2.43136072789695401041e+00);
INSERT INTO "token_logprobs" VALUES(26,0,4,'false',-2.56489212052147674825e+00);
INSERT INTO "token_logprobs" VALUES(26,0,5,' True',-3.29797638977889207012e+00);
INSERT INTO "token_logprobs" VALUES(28,0,0,'True',-8.48275735976728562093e-01);
INSERT INTO "token_logprobs" VALUES(28,0,1,'True',-8.48275735976728562093e-01);
INSERT INTO "token_logprobs" VALUES(28,0,2,'False',-9.41029479060937257273e-01);
INSERT INTO "token_logprobs" VALUES(28,0,3,' False',-2.7534082354917277513e+00);
INSERT INTO "token_logprobs" VALUES(28,0,4,' True',-2.794185885032042016e+00);
INSERT INTO "token_logprobs" VALUES(28,0,5,'false',-2.88693962811625048914e+00);
INSERT INTO "token_logprobs" VALUES(29,0,0,'True',-2.48429860275368452615e-01);
INSERT INTO "token_logprobs" VALUES(29,0,1,'True',-2.48429860275368452615e-01);
INSERT INTO "token_logprobs" VALUES(29,0,2,' True',-2.19434000933068151795e+00);
INSERT INTO "token_logprobs" VALUES(29,0,3,'False',-2.49692405143386064736e+00);
INSERT INTO "token_logprobs" VALUES(29,0,4,' False',-4.30930280786465136344e+00);
INSERT INTO "token_logprobs" VALUES(29,0,5,'false',-4.44283420048917410127e+00);
INSERT INTO "token_logprobs" VALUES(30,0,0,'True',-7.67532683683362582094e-01);
INSERT INTO "token_logprobs" VALUES(30,0,1,'True',-7.67532683683362582094e-01);
INSERT INTO "token_logprobs" VALUES(30,0,2,'False',-1.02520726737020817509e+00);
INSERT INTO "token_logprobs" VALUES(30,0,3,' True',-2.71344283273867592498e+00);
INSERT INTO "token_logprobs" VALUES(30,0,4,' False',-2.83758602380099889117e+00);
INSERT INTO "token_logprobs" VALUES(30,0,5,'false',-2.971117416425521629e+00);
INSERT INTO "token_logprobs" VALUES(31,0,0,'True',-3.98803475200268930933e-01);
INSERT INTO "token_logprobs" VALUES(31,0,1,'True',-3.98803475200268930933e-01);
INSERT INTO "token_logprobs" VALUES(31,0,2,'False',-1.7280687745324443405e+00);
INSERT INTO "token_logprobs" VALUES(31,0,3,' True',-2.34471362425558238484e+00);
INSERT INTO "token_logprobs" VALUES(31,0,4,' False',-3.54044753096323505658e+00);
INSERT INTO "token_logprobs" VALUES(31,0,5,'false',-3.67397892358775779442e+00);
INSERT INTO "token_logprobs" VALUES(32,0,0,'False',-4.92391288082276668003e-01);
INSERT INTO "token_logprobs" VALUES(32,0,1,'False',-4.92391288082276668003e-01);
INSERT INTO "token_logprobs" VALUES(32,0,2,'True',-1.73924598024331067414e+00);
INSERT INTO "token_logprobs" VALUES(32,0,3,' False',-2.30477004451306743959e+00);
INSERT INTO "token_logprobs" VALUES(32,0,4,'false',-2.43830143713758973333e+00);
INSERT INTO "token_logprobs" VALUES(32,0,5,' True',-3.685156129298623906e+00);
CREATE TABLE units (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	task TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	input TEXT NOT NULL, 
	status TEXT NOT NULL, 
	reason TEXT, 
	detail TEXT, 
	result TEXT, 
	crashes INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_units PRIMARY KEY (id), 
	CONSTRAINT fk_units_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE whyscore_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT whyscore_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "whyscore_version" VALUES('0003');
CREATE INDEX ix_batch_requests_batch_id ON batch_requests (batch_id);
CREATE INDEX ix_items_formula ON items (formula);
CREATE INDEX ix_items_in_order ON items (run_id, id, prediction, label, prediction_score);
CREATE INDEX ix_items_run_id_status_id ON items (run_id, status, id);
CREATE INDEX ix_items_source_id ON items (source_id);
CREATE INDEX ix_explanations_scores ON explanations (item_id, n_claims, mean_p, min_p);
CREATE INDEX ix_claims_explanation_id ON claims (explanation_id);
CREATE INDEX ix_theme_members_theme_id ON theme_members (theme_id);
CREATE VIEW token_scores AS
SELECT
    runs.name AS run,
    items.item_id AS item_id,
    claims.position AS position,
    checks.subject AS statement,
    token_logprobs.rank AS rank,
    token_logprobs.token AS token,
    CASE substr(checks.verdicts, token_logprobs.rank, 1)
        WHEN 'T' THEN 'True' WHEN 'F' THEN 'False' END AS verdict,
    token_logprobs.logprob AS logprob
FROM items
JOIN runs ON runs.id = items.run_id
JOIN claims ON claims.explanation_id = items.id
JOIN checks ON checks.claim_id = claims.id AND checks.subject IN ('rule', 'negation')
JOIN token_logprobs ON token_logprobs.call_id = checks.call_id
    AND token_logprobs.token_index = checks.token_index AND token_logprobs.rank > 0;
CREATE VIEW call_log AS
SELECT
    calls.id AS call_id,
    runs.name AS run,
    calls.step AS step,
    calls.system AS system_prompt,
    calls.prompt AS prompt,
    calls.provider AS provider,
    calls.model AS model,
    calls.served_model AS served_model,
    calls.temperature AS temperature,
    calls.attempt AS attempt,
    calls.reply AS reply,
    calls.finish_reason AS finish_reason,
    calls.input_tokens AS input_tokens,
    calls.output_tokens AS output_tokens,
    calls.cost_usd AS cost_usd,
    calls.batch AS batch,
    calls.created_at AS created_at
FROM calls
JOIN runs ON runs.id = calls.run_id;
CREATE VIEW run_costs AS
SELECT
    runs.name AS run,
    costs.model AS model,
    costs.calls AS calls,
    costs.cached_calls AS cached_calls,
    costs.input_tokens AS input_tokens,
    costs.output_tokens AS output_tokens,
    CASE WHEN costs.unpriced_calls = 0 THEN costs.cost_usd END AS cost_usd
FROM costs
JOIN runs ON runs.id = costs.run_id;
CREATE VIEW claim_themes AS
SELECT
    runs.name AS run,
    items.item_id AS item_id,
    claims.position AS position,
    themes.number AS theme,
    themes.name AS theme_name,
    theme_members.similarity AS similarity
FROM items
JOIN runs ON runs.id = items.run_id
JOIN claims ON claims.explanation_id = items.id
JOIN theme_members ON theme_members.claim_id = claims.id
JOIN themes ON themes.id = theme_members.theme_id;
CREATE INDEX ix_units_run_id_task_status_id ON units (run_id, task, status, id);
CREATE VIEW left_out AS
SELECT
    runs.name AS run,
    items.item_id AS item_id,
    left_out_parts.position AS position,
    left_out_parts.kind AS kind,
    left_out_parts.text AS text
FROM items
JOIN runs ON runs.id = items.run_id
JOIN left_out_parts ON left_out_parts.explanation_id = items.id;
CREATE VIEW rule_labels AS
SELECT
    runs.name AS run,
    labels.rule AS rule,
    labels.rater AS rater,
    labels.label AS label,
    labels.labelled_at AS labelled_at
FROM labels
JOIN runs ON runs.id = labels.run_id;
CREATE INDEX ix_premises_condition_holds_direction ON premises (condition, holds, direction);
CREATE INDEX ix_premises_principle ON premises (principle);
CREATE VIEW explanation_scores AS
SELECT
    runs.name AS run,
    items.item_id AS item_id,
    sources.name || ':' || CAST(items.line AS TEXT) AS source,
    items.formula AS formula,
    items.description AS description,
    COALESCE(items.prediction, predictions.prediction) AS prediction,
    COALESCE(items.prediction_score, predictions.score) AS prediction_score,
    predictions.one_sided AS prediction_one_sided,
    COALESCE(predictions.model, items.prediction_model) AS prediction_model,
    items.label AS label,
    items.extra AS extra,
    COALESCE(items.explanation, explanations.text) AS explanation,
    CASE WHEN explanations.call_id IS NULL THEN items.explanation_model
         ELSE explanations.model END AS explanation_model,
    explanations.n_claims AS n_claims,
    explanations.n_scored AS n_scored,
    explanations.mean_p AS mean_p,
    explanations.min_p AS min_p,
    explanations.product_p AS product_p,
    explanations.geomean_p AS geomean_p,
    explanations.all_true_low AS all_true_low,
    items.status AS status,
    items.reason AS reason,
    items.detail AS detail,
    explanations.left_out_share AS left_out_share,
    (SELECT max(checks.one_sided) FROM claims JOIN checks ON checks.claim_id = claims.id
     WHERE claims.explanation_id = items.id AND checks.subject = 'rule') AS one_sided
FROM items
JOIN runs ON runs.id = items.run_id
JOIN sources ON sources.id = items.source_id
LEFT JOIN predictions ON predictions.item_id = items.id
LEFT JOIN explanations ON explanations.item_id = items.id;
CREATE VIEW claim_scores AS
SELECT
    runs.name AS run,
    items.item_id AS item_id,
    items.formula AS formula,
    COALESCE(items.prediction, predictions.prediction) AS prediction,
    items.label AS label,
    claims.position AS position,
    claims.keyword AS keyword,
    claims.text AS claim,
    rules.text AS rule,
    of_rule.p AS p_true,
    of_rule.one_sided AS one_sided,
    negations.text AS negation,
    of_negation.p AS p_negation_true,
    of_negation.one_sided AS negation_one_sided,
    negations.consistency AS consistency,
    negations.incoherence AS incoherence,
    of_rule.log_odds AS log_odds,
    of_negation.log_odds AS negation_log_odds,
    rules.hedged AS hedged,
    negations.copies_rule AS negation_copies_rule,
    applies.p AS p_applies,
    contradicts.p AS p_contradicts,
    calibrated_scores.p AS p_calibrated,
    runs.judge_model AS judge_model,
    CASE WHEN COALESCE(of_rule.n_samples, of_negation.n_samples) IS NOT NULL THEN 1
         WHEN COALESCE(of_rule.p, of_negation.p) IS NOT NULL THEN 0 END AS sampled,
    of_rule.n_samples AS n_samples,
    of_rule.low AS p_true_low,
    of_rule.high AS p_true_high,
    of_negation.n_samples AS negation_n_samples,
    of_negation.low AS p_negation_true_low,
    of_negation.high AS p_negation_true_high,
    rules.call_id AS extract_call_id,
    of_rule.call_id AS check_call_id,
    negations.call_id AS negate_call_id,
    of_negation.call_id AS negation_check_call_id,
    claims.status AS status,
    claims.reason AS reason,
    claims.detail AS detail,
    negations.form AS negation_form,
    runs.judge AS judge,
    rules.names_compound AS names_compound
FROM items
JOIN runs ON runs.id = items.run_id
JOIN claims ON claims.explanation_id = items.id
LEFT JOIN predictions ON predictions.item_id = items.id
LEFT JOIN rules ON rules.claim_id = claims.id
LEFT JOIN negations ON negations.claim_id = claims.id
LEFT JOIN checks AS of_rule ON of_rule.claim_id = claims.id AND of_rule.subject = 'rule'
LEFT JOIN checks AS of_negation
    ON of_negation.claim_id = claims.id AND of_negation.subject = 'negation'
LEFT JOIN checks AS applies ON applies.claim_id = claims.id AND applies.subject = 'applies'
LEFT JOIN checks AS contradicts
    ON contradicts.claim_id = claims.id AND contradicts.subject = 'contradicts'
LEFT JOIN calibrated_scores ON calibrated_scores.claim_id = claims.id;
CREATE VIEW claim_evidence AS
SELECT
    runs.name AS run,
    items.item_id AS item_id,
    claims.position AS position,
    premises.condition AS condition,
    premises.holds AS holds,
    premises.direction AS direction,
    premises.mapped_by AS mapped_by,
    premises.premise AS premise,
    premises.verdict AS verdict,
    premises.working AS working,
    CASE WHEN findings.version <> runs.version THEN 'out of date: the run has changed since'
         ELSE premises.reason END AS reason,
    premises.applies AS applies,
    premises.words AS words,
    premises.claim_condition AS claim_condition,
    premises.principle AS principle
FROM items
JOIN runs ON runs.id = items.run_id
JOIN claims ON claims.explanation_id = items.id
LEFT JOIN findings ON findings.run_id = runs.id AND findings.kind = 'evidence'
LEFT JOIN premises ON premises.claim_id = claims.id AND findings.version = runs.version;
CREATE VIEW condition_evidence AS
SELECT
    runs.name AS run,
    effects.condition AS condition,
    effects.n_with AS n_with,
    effects.n_p_with AS n_p_with,
    effects.n_without AS n_without,
    effects.n_p_without AS n_p_without,
    effects.difference AS difference,
    effects.adjusted AS adjusted,
    effects.low AS low,
    effects.high AS high,
    effects.placebo_low AS placebo_low,
    effects.placebo_high AS placebo_high,
    effects.predictor_difference AS predictor_difference,
    effects.finding AS finding,
    effects.predictor_finding AS predictor_finding,
    effects.words AS words,
    effects.within AS within,
    effects.detail AS detail,
    effects.predictor_low AS predictor_low,
    effects.predictor_high AS predictor_high
FROM condition_effects AS effects
JOIN runs ON runs.id = effects.run_id
JOIN findings ON findings.run_id = runs.id AND findings.kind = 'evidence'
    AND findings.version = runs.version;
CREATE VIEW rule_evidence AS
SELECT
    runs.name AS run,
    tested.position AS position,
    tested.rule AS rule,
    tested.claims AS claims,
    tested.condition AS condition,
    tested.holds AS holds,
    tested.direction AS direction,
    tested.words AS words,
    tested.second_condition AS second_condition,
    tested.mapped_by AS mapped_by,
    tested.principle AS principle,
    tested.n_with AS n_with,
    tested.n_p_with AS n_p_with,
    tested.n_without AS n_without,
    tested.n_p_without AS n_p_without,
    tested.verdict AS verdict,
    tested.reason AS reason,
    tested.detail AS detail
FROM tested_rules AS tested
JOIN runs ON runs.id = tested.run_id
JOIN findings ON findings.run_id = runs.id AND findings.kind = 'evidence'
    AND findings.version = runs.version;
CREATE VIEW condition_comparisons AS
SELECT
    runs.name AS run,
    compared.condition AS condition,
    compared.within AS within,
    compared.n_groups AS n_groups,
    compared.n AS n,
    compared.difference AS difference,
    compared.low AS low,
    compared.high AS high,
    compared.risk_ratio AS risk_ratio,
    compared.ratio_low AS ratio_low,
    compared.ratio_high AS ratio_high,
    compared.q AS q,
    compared.placebo_rank AS placebo_rank,
    compared.placebo_band AS placebo_band,
    compared.placebos AS placebos,
    compared.finding AS finding
FROM comparisons AS compared
JOIN runs ON runs.id = compared.run_id
JOIN findings ON findings.run_id = runs.id AND findings.kind = 'evidence'
    AND findings.version = runs.version;
COMMIT;
