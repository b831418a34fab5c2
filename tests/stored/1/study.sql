PRAGMA application_id = 1953001075;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE consents (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);
INSERT INTO "consents" VALUES(1,'This is a trial of the study, without a consent form. Do not use it with participants.

Your answers and how long they take are stored. You can withdraw at any time, which deletes them.');
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('settings','{"title": "A study of first impressions", "consent": null, "instructions": null, "modalities": ["text"], "nest_sound": false, "block_size": 32, "ratings_per_clip": null, "practice": null, "reading_seconds": 5, "confidence": ["Guessing", "Slightly sure", "Fairly sure", "Very sure", "Certain"], "attention_checks": 2, "max_failed_checks": 1, "scale": {"items": ["Statement 1", "Statement 2", "Statement 3", "Statement 4", "Statement 5", "Statement 6", "Statement 7"], "reversed": [2], "prompt": "How well does each statement describe you?", "low": "Very poorly", "high": "Very well"}, "abandon_minutes": 30, "completion_code": null, "prolific": false, "completion_url": null, "public_url": null, "requests_a_second": 1000000.0, "new_raters_a_minute": 60}');
INSERT INTO "facts" VALUES('benchmark','"friendbench"');
INSERT INTO "facts" VALUES('progress_secret','"not-a-secret"');
INSERT INTO "facts" VALUES('invitation','"not-a-secret"');
INSERT INTO "facts" VALUES('cookie','"not-a-secret"');
CREATE TABLE items (id TEXT PRIMARY KEY, content TEXT NOT NULL);
INSERT INTO "items" VALUES('sample_000','{"asked": {"prefix": "Two people are talking about an either-or ice-breaker question.", "question": "Did they know each other before this conversation?", "options": {"familiar": "Familiar: they already know each other", "stranger": "Strangers: they are meeting for the first time"}}, "clip": {"transcript": "e121e1b171633459e526ee905b7240b5"}, "reference": "familiar", "tags": {"relationship": "familiar", "gender_config": "", "temporal_position": "", "cell": "", "site": "V00", "duration": "23.4", "turns": "10.0", "prompt": "cup"}}');
INSERT INTO "items" VALUES('sample_001','{"asked": {"prefix": "Two people are talking about an either-or ice-breaker question.", "question": "Did they know each other before this conversation?", "options": {"familiar": "Familiar: they already know each other", "stranger": "Strangers: they are meeting for the first time"}}, "clip": {"transcript": "e121e1b171633459e526ee905b7240b5"}, "reference": "stranger", "tags": {"relationship": "stranger", "gender_config": "", "temporal_position": "", "cell": "", "site": "V00", "duration": "17.6", "turns": "12.0", "prompt": "train"}}');
CREATE TABLE raters (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    token_hash TEXT NOT NULL UNIQUE,
    receipt TEXT NOT NULL UNIQUE,
    platform_id TEXT UNIQUE,
    platform_study TEXT,
    platform_session TEXT,
    consent INTEGER NOT NULL REFERENCES consents,
    modality TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'active' CHECK (state IN ('active', 'finished', 'no_sound')),
    failed_checks INTEGER NOT NULL DEFAULT 0,
    step INTEGER NOT NULL DEFAULT 0,
    started REAL NOT NULL,
    last_answer REAL NOT NULL
);
INSERT INTO "raters" VALUES(1,'85552ab2946769a9719fb657fcf9c03e7a497e8d2832292d00e086335da11cc2','NVTJNXFVNC','P1',NULL,NULL,1,'text','finished',0,10,0.0,600.0);
INSERT INTO "raters" VALUES(2,'7927c854e49272e2394e9badcb5c89f70e29cbb6b1fd5d833f57c052a248e2e9','BSRMBDBJWB',NULL,NULL,NULL,1,'text','active',0,4,600.0,840.0);
CREATE TABLE steps (
    rater INTEGER NOT NULL REFERENCES raters ON DELETE CASCADE,
    number INTEGER NOT NULL,
    kind TEXT NOT NULL,
    item TEXT REFERENCES items,
    token TEXT NOT NULL,
    plan TEXT NOT NULL,
    answer TEXT,
    PRIMARY KEY (rater, number)
) WITHOUT ROWID;
INSERT INTO "steps" VALUES(1,0,'instructions',NULL,'qZlXKKGfQtDZKOT8dUHqy0rG__F2KMyk','{"count": 2}','{}');
INSERT INTO "steps" VALUES(1,1,'practice',NULL,'KEmolZqB-1hAFYlJL3lypl6n3NZTrr0F','{}','{"response": "Coffee", "confidence": 4, "rt_ms": 679215, "decision_ms": 300}');
INSERT INTO "steps" VALUES(1,2,'ready',NULL,'s5jAZrQtL5o63hj5vFncvur7kPuBQ-vb','{}','{}');
INSERT INTO "steps" VALUES(1,3,'trial','sample_001','lBEVHr519EcmRD2F-BEADNz8LkxxUw3B','{"order": ["stranger", "familiar"], "place": [1, 2]}','{"response": "familiar", "confidence": 5, "rt_ms": 8152513, "decision_ms": 300}');
INSERT INTO "steps" VALUES(1,4,'attention',NULL,'q48PEmMYtgVCG-VvTT54QPD4oZKTm0DR','{"right": 3}','{"response": "Garden", "passed": true}');
INSERT INTO "steps" VALUES(1,5,'attention',NULL,'9R_We4C5De3QhwQcRbetvlRzHru_MciX','{"right": 3}','{"response": "Garden", "passed": true}');
INSERT INTO "steps" VALUES(1,6,'trial','sample_000','aexbtOf-9wu_5g4Fjf0Ld3-LqjqPTDgp','{"order": ["stranger", "familiar"], "place": [2, 2]}','{"response": "familiar", "confidence": 3, "rt_ms": 7995970, "decision_ms": 300}');
INSERT INTO "steps" VALUES(1,7,'form',NULL,'TSVCiultweRCsxygnFoUVWHdfZSRT64Q','{"name": "cues"}','{"verbal_content": "3", "verbal_style": "5", "inter_turns": "2", "inter_rapport": "5"}');
INSERT INTO "steps" VALUES(1,8,'form',NULL,'vDKHACrS17UWVXD03uukVFeyphmfj9bX','{"name": "scale"}','{"tsis1": "2", "tsis2": "3", "tsis3": "2", "tsis4": "7", "tsis5": "1", "tsis6": "5", "tsis7": "7"}');
INSERT INTO "steps" VALUES(1,9,'form',NULL,'nFvaolEdwlglPnnWGCEL9ZOooyk4urkW','{"name": "demographics"}','{"age": "35 to 44", "gender": "non-binary or another", "english": "not fluent"}');
INSERT INTO "steps" VALUES(2,0,'instructions',NULL,'OT6NKbOcAGsSgQb3mabd_UouSk0Jjj4T','{"count": 2}','{}');
INSERT INTO "steps" VALUES(2,1,'practice',NULL,'SrUbVAC1SyfQQO4N-JCz9X1K5A29VNl6','{}','{"response": "Tea", "confidence": 3, "rt_ms": 1656973, "decision_ms": 300}');
INSERT INTO "steps" VALUES(2,2,'ready',NULL,'CIsjpK5uSU4rrNqmWfNZMhTqRtz2pWUV','{}','{}');
INSERT INTO "steps" VALUES(2,3,'trial','sample_001','Ky1kuUEIcBphe72iEnqQrG3JInmBBRH6','{"order": ["familiar", "stranger"], "place": [1, 2]}','{"response": "familiar", "confidence": 3, "rt_ms": 7921240, "decision_ms": 300}');
INSERT INTO "steps" VALUES(2,4,'attention',NULL,'tMlodc8l4VN1FImDhx2oKEVhVkrRLjIs','{"right": 3}',NULL);
INSERT INTO "steps" VALUES(2,5,'attention',NULL,'fmH62Z84M1Z4keFgy_8x7DlNdfT2zL9k','{"right": 1}',NULL);
INSERT INTO "steps" VALUES(2,6,'trial','sample_000','IXAZPWhUCKFzx-Sx5Gkw9HM0tjPHQyoA','{"order": ["familiar", "stranger"], "place": [2, 2]}',NULL);
INSERT INTO "steps" VALUES(2,7,'form',NULL,'pl4MsN1Z_mV6NfQHeLp-ce2sqyCaO_Cb','{"name": "cues"}',NULL);
INSERT INTO "steps" VALUES(2,8,'form',NULL,'Z7bYTptsnSrbx9x8lXFP6JEH69s1fYZQ','{"name": "scale"}',NULL);
INSERT INTO "steps" VALUES(2,9,'form',NULL,'ic0VmFsMc20ce9QeSCaFxlQ8o5u9aA5P','{"name": "demographics"}',NULL);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('raters',2);
COMMIT;
