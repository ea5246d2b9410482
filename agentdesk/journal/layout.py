"""The names and the schema of what lies in `.git/agentdesk/`. The hooks' fast path imports this."""

FOLDER = "agentdesk"
DATABASE = "journal.sqlite"
BELL = "signals/bell"
WITNESS = "witness"
HOOKS = "hooks"
HOOK_SETTINGS = "hooks/settings.sh"

FORMAT_VERSION = 1

# An event changes at most one record, and `data` is that change, so replay needs no code per event.
# Memos are bookmarks and caches: losing one costs a little work, never a fact.
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS events (
    seq INTEGER PRIMARY KEY, at TEXT NOT NULL, kind TEXT NOT NULL, actor TEXT, card TEXT,
    type TEXT, id TEXT, data TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS events_by_card ON events (card) WHERE card IS NOT NULL;
CREATE TABLE IF NOT EXISTS records (
    type TEXT NOT NULL, id TEXT NOT NULL, state TEXT NOT NULL, seq INTEGER NOT NULL, data TEXT NOT NULL,
    PRIMARY KEY (type, id)
);
CREATE INDEX IF NOT EXISTS records_by_state ON records (type, state, seq);
CREATE TABLE IF NOT EXISTS memos (name TEXT PRIMARY KEY, data TEXT NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

# The fast path's queries. It runs them itself, since it has no time to import the store.
READ_PLAN = """
SELECT part.key, item.value FROM memos, json_each(memos.data) AS part, json_each(part.value) AS item
WHERE memos.name = 'plan'
"""
READ_MEMO = "SELECT json_extract(data, '$') FROM memos WHERE name = ?"
HAS_PASSED = """
SELECT 1 FROM records WHERE type = 'run' AND id = ? AND state = 'finished' AND json_extract(data, '$.verdict') = 'PASS'
AND json_extract(data, '$.reusable') AND NOT json_extract(data, '$.flaky')
"""

REMOTE_TRUNK = "remote trunk"
READ_FORMER_TIPS = f"""
    SELECT atom FROM records, json_tree(records.data, '$.value') AS part
    WHERE records.type = 'observation' AND records.id = '{REMOTE_TRUNK}'
    AND part.type = 'text' AND (key = 'tip' OR path LIKE '%.withdrawn')
"""
