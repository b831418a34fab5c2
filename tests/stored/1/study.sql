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
INSERT INTO "items" VALUES('sample_000','{"asked": {"prefix": "Two people are talking about an either-or ice-breaker question.", "question": "Did they know each other before this conversation?", "options": {"familiar": "Familiar: they already know each other", "stranger": "Strangers: they are meeting for the first time"}}, "reference": "familiar", "tags": {"relationship": "familiar", "gender_config": "", "temporal_position": "", "cell": "", "site": "V00", "duration": "23.4", "turns": "10.0", "prompt": "cup"}}');
INSERT INTO "items" VALUES('sample_001','{"asked": {"prefix": "Two people are talking about an either-or ice-breaker question.", "question": "Did they know each other before this conversation?", "options": {"familiar": "Familiar: they already know each other", "stranger": "Strangers: they are meeting for the first time"}}, "reference": "stranger", "tags": {"relationship": "stranger", "gender_config": "", "temporal_position": "", "cell": "", "site": "V00", "duration": "17.6", "turns": "12.0", "prompt": "train"}}');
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
INSERT INTO "raters" VALUES(1,'2389a3461ff011d2a302c90513e1969c487e0623657cc6a41615c3e992204b2c','HSNTXDQQVT','P1',NULL,NULL,1,'text','finished',0,10,0.0,600.0);
INSERT INTO "raters" VALUES(2,'6ca727a6252f13068066aadac8bffd33e8340539f439222b36887409c34143b0','XHMDTHMSCR',NULL,NULL,NULL,1,'text','active',0,4,600.0,840.0);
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
INSERT INTO "steps" VALUES(1,0,'instructions',NULL,'SxjByk4fZ1kqJnC03XjVg1yB7Ce6QNvw','{"count": 2}','{}');
INSERT INTO "steps" VALUES(1,1,'practice',NULL,'s12hHE0gvQHYqzrxXV5NagY-05ddMqlX','{}','{"response": "Coffee", "confidence": 4, "rt_ms": 679215, "decision_ms": 300}');
INSERT INTO "steps" VALUES(1,2,'ready',NULL,'MMRoZP_HsRmV8D9oRE2E5vWCT0i9DhjX','{}','{}');
INSERT INTO "steps" VALUES(1,3,'trial','sample_000','KoiBeJFS_XsF73183oLuC5Uvqnq3Jrnj','{"order": ["stranger", "familiar"], "place": [1, 2]}','{"response": "familiar", "confidence": 5, "rt_ms": 8152513, "decision_ms": 300}');
INSERT INTO "steps" VALUES(1,4,'attention',NULL,'Pek3b93WLY4WiUU1CdElQxOQlzHE-dNT','{"right": 0}','{"response": "Apple", "passed": true}');
INSERT INTO "steps" VALUES(1,5,'attention',NULL,'S9FDAg6Cuo2wFn9nIlWoIWYYRhzLSYDR','{"right": 1}','{"response": "River", "passed": true}');
INSERT INTO "steps" VALUES(1,6,'trial','sample_001','ZCvUZENo34SIU91Kn7IkJo-fOwytJpMO','{"order": ["stranger", "familiar"], "place": [2, 2]}','{"response": "familiar", "confidence": 3, "rt_ms": 7995970, "decision_ms": 300}');
INSERT INTO "steps" VALUES(1,7,'form',NULL,'rtM849sa8jPSg_Y3D94JoX-QM1p47mNL','{"name": "cues"}','{"verbal_content": "3", "verbal_style": "5", "inter_turns": "2", "inter_rapport": "5"}');
INSERT INTO "steps" VALUES(1,8,'form',NULL,'jLju_Oih0U4nFg1ZB0Ke2hvmDQTB19qi','{"name": "scale"}','{"tsis1": "2", "tsis2": "3", "tsis3": "2", "tsis4": "7", "tsis5": "1", "tsis6": "5", "tsis7": "7"}');
INSERT INTO "steps" VALUES(1,9,'form',NULL,'snsuR5Sg-59WuYGPgsf8zGj7va26PEci','{"name": "demographics"}','{"age": "35 to 44", "gender": "non-binary or another", "english": "not fluent"}');
INSERT INTO "steps" VALUES(2,0,'instructions',NULL,'OLiW5bI6Epne-byzPDq1Vhb6BVfPtTdE','{"count": 2}','{}');
INSERT INTO "steps" VALUES(2,1,'practice',NULL,'FwUmS12_aJAoxqm3T4VMS7sDXmnxoghX','{}','{"response": "Tea", "confidence": 3, "rt_ms": 1656973, "decision_ms": 300}');
INSERT INTO "steps" VALUES(2,2,'ready',NULL,'MqD8bj0JJTmZjHZTUDCZ-eN0XT1x759j','{}','{}');
INSERT INTO "steps" VALUES(2,3,'trial','sample_001','rwGR0HaYoursxJvkazjZ2zw0v5NhPrrn','{"order": ["familiar", "stranger"], "place": [1, 2]}','{"response": "familiar", "confidence": 3, "rt_ms": 7921240, "decision_ms": 300}');
INSERT INTO "steps" VALUES(2,4,'attention',NULL,'VVWMlVZ6JlsD8DI1nEJTpS_Be9oAPZjI','{"right": 2}',NULL);
INSERT INTO "steps" VALUES(2,5,'attention',NULL,'K0DQ6Eyd03SpvDaos1bBS-YerEQ3KFeJ','{"right": 0}',NULL);
INSERT INTO "steps" VALUES(2,6,'trial','sample_000','iL8hS4wEPDF-cirlWPqgLOW6eSgmSv4B','{"order": ["familiar", "stranger"], "place": [2, 2]}',NULL);
INSERT INTO "steps" VALUES(2,7,'form',NULL,'-DT0r1wN4JjmZegg1d6DoF9YA76mHXKM','{"name": "cues"}',NULL);
INSERT INTO "steps" VALUES(2,8,'form',NULL,'XnXAgMGsrecF7VHbqPqJmiZKDue2pDVL','{"name": "scale"}',NULL);
INSERT INTO "steps" VALUES(2,9,'form',NULL,'smrPs8qfAh7uiy3qvvPwwhvaxJ_R__Hi','{"name": "demographics"}',NULL);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('raters',2);
COMMIT;
