-- A run's spec is stored whole, and its progress is a phase and an attempt. Leads become runs.
ALTER TABLE runs RENAME state TO phase;
ALTER TABLE runs RENAME chore TO kind;
ALTER TABLE runs ADD attempt INTEGER NOT NULL DEFAULT 1;
ALTER TABLE runs ADD interrupted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD spec TEXT NOT NULL DEFAULT '{}';

UPDATE runs SET kind = 'worker' WHERE kind = '';
-- json_patch leaves out the nulls.
UPDATE runs SET spec = json_patch('{}', json_object(
    'kind', kind, 'label', label, 'project', project, 'dir', dir, 'worktree', nullif(worktree, ''),
    'modelSpec', nullif(model_spec, ''), 'timeout', nullif(timeout_ns, 0),
    'model', json_object('provider', provider, 'model', model, 'reasoningEffort', nullif(effort, '')),
    'after', json(iif(after = '', NULL, '["' || replace(after, ' ', '","') || '"]')),
    'check', nullif(plan ->> '$.own.command', ''), 'teamCheck', plan ->> 'teamCheck', 'drop', plan ->> 'drop',
    'landings', json(replace(plan -> 'landings', '"line":', '"integration":')),
    'merge', json(iif(worktree = '', NULL, json_set(json_remove(plan, '$.own', '$.teamCheck', '$.line'),
        '$.integration', plan ->> 'line', '$.subdir', plan ->> '$.own.dir')))))
FROM texts WHERE texts.run = runs.id;
UPDATE runs SET interrupted = 1,
    phase = CASE WHEN kind != 'worker' OR json_array_length(progress, '$.answers') > progress ->> 'turn' THEN 'merging'
        WHEN after != '' AND progress ->> 'prepared' IS NOT TRUE THEN 'blocked' ELSE 'queued' END
FROM texts WHERE texts.run = runs.id AND live;

ALTER TABLE runs DROP dir;
ALTER TABLE runs DROP worktree;
ALTER TABLE runs DROP after;
ALTER TABLE runs DROP model_spec;
ALTER TABLE runs DROP provider;
ALTER TABLE runs DROP model;
ALTER TABLE runs DROP effort;
ALTER TABLE runs DROP timeout_ns;
ALTER TABLE texts DROP plan;

-- A Lead's id is its session's without "session-", under which its tokens are already counted.
-- Only a project's newest can still be going.
UPDATE leads SET state = 'stopped'
WHERE state = 'running' AND seq < (SELECT max(seq) FROM leads newer WHERE newer.project = leads.project);
-- One whose last question has had no message after it is asking.
ALTER TABLE leads ADD question TEXT;
UPDATE leads SET (state, question) = ('need_input', asked.text)
FROM lead_lines asked WHERE state = 'running' AND asked.kind = 'question'
    AND asked.seq = (SELECT max(seq) FROM lead_lines WHERE lead = session AND kind IN ('question', 'user'));
INSERT INTO runs (id, request, phase, interrupted, kind, label, director, project, worker, previous, session, has_session,
    fingerprint, input, cached, output, created_ms, ended_ms, read, spec)
SELECT substr(session, 9), substr(session, 9),
    CASE state WHEN 'running' THEN 'queued' WHEN 'stopped' THEN 'killed' ELSE iif(state IN ('completed', 'need_input'), state, 'error') END,
    state = 'running', 'lead', '', 'shell:' || leads.project, leads.project, substr(session, 9), '', session,
    NOT EXISTS (SELECT 1 FROM lead_lines WHERE id = substr(session, 9) AND unread), fingerprint,
    coalesce(sum(input), 0), coalesce(sum(cached), 0), coalesce(sum(output), 0),
    changed_ms, iif(state = 'running', 0, changed_ms), state != 'running',
    json_object('kind', 'lead', 'project', leads.project, 'dir', dir, 'modelSpec', model_spec, 'teamCheck', check_cmd)
FROM leads LEFT JOIN spending ON worker = substr(session, 9) GROUP BY seq ORDER BY seq;

INSERT INTO texts (run, task, envelope)
SELECT id, '', iif(state = 'running', NULL, json_patch('{}', json_object(
    'v', 1, 'runId', id, 'sessionId', session, 'status', iif(state IN ('completed', 'need_input'), state, 'error'), 'question', question,
    'usage', json_object('input', input, 'cached', cached, 'output', output),
    'result', iif(state = 'completed', (SELECT text FROM lead_lines WHERE lead = session AND kind = 'lead' ORDER BY seq DESC), NULL),
    'error', json(iif(state IN ('completed', 'need_input'), NULL, json_object(
        'code', CASE state WHEN 'stopped' THEN 'killed' WHEN 'paused' THEN 'paused' ELSE 'internal' END,
        'message', 'the team has ' || state || '; `troupe team --resume` shows its log, and goes on'))))))
FROM leads JOIN runs USING (session) WHERE runs.kind = 'lead';

INSERT INTO steers (id, run, text) SELECT id, substr(lead, 9), text FROM lead_lines WHERE unread ORDER BY seq;
INSERT INTO entries (run, time_ms, kind, tool, input, cached, output, text)
SELECT substr(lead, 9), changed_ms, CASE kind WHEN 'user' THEN 'steer' WHEN 'lead' THEN 'text' WHEN 'question' THEN 'call' ELSE kind END,
    iif(kind = 'question', 'ask_user', ''), 0, 0, 0, iif(kind = 'question', json_object('question', text), text)
FROM lead_lines JOIN leads ON session = lead WHERE NOT unread AND kind != 'trailing' ORDER BY lead_lines.seq;

DROP TABLE lead_lines;
DROP TABLE leads;
CREATE INDEX runs_of_leads ON runs (project) WHERE kind = 'lead';

ALTER TABLE standings RENAME TO teams;
ALTER TABLE lines RENAME TO integrations;
ALTER TABLE integrations RENAME was TO previous_tip;
ALTER TABLE merges RENAME line TO integration;
ALTER TABLE merges RENAME fate TO state;
