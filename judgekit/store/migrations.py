"""The store's format. Its version, SQLite's `user_version`, counts the migrations that have run."""

APPLICATION_ID = 0x4A4B4954  # "JKIT"

# Append only: a released migration never changes. A dry run applies the missing ones beside a file
# that must stay as it is, so they may only add tables. Nothing writes to `results` any more.
MIGRATIONS: dict[str, tuple[str, ...]] = {
    "replies and results": (
        """CREATE TABLE replies (
            key TEXT PRIMARY KEY,
            judge TEXT NOT NULL,
            created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
            reply TEXT NOT NULL
        )""",
        """CREATE TABLE results (
            evaluation_id TEXT PRIMARY KEY,
            id TEXT NOT NULL,
            rubric TEXT NOT NULL,
            judge TEXT NOT NULL,
            result TEXT NOT NULL
        )""",
    ),
    "batches": (
        """CREATE TABLE batches (
            number INTEGER PRIMARY KEY AUTOINCREMENT,
            lane TEXT NOT NULL,
            name TEXT,
            remote TEXT,
            named_at REAL NOT NULL DEFAULT 0
        )""",
        """CREATE TABLE batch_requests (
            lane TEXT NOT NULL,
            key TEXT NOT NULL,
            attempts TEXT NOT NULL,
            batch INTEGER,
            most_cost REAL,
            request TEXT,
            PRIMARY KEY (lane, key)
        )""",
        "CREATE INDEX requests_by_batch ON batch_requests (batch) WHERE batch IS NOT NULL",
        "CREATE TABLE batch_lanes (lane TEXT PRIMARY KEY, learned TEXT NOT NULL)",
    ),
    "judges": (
        """CREATE TABLE judges (
            name TEXT NOT NULL,
            fingerprint TEXT NOT NULL,
            identity TEXT NOT NULL,
            PRIMARY KEY (name, fingerprint)
        )""",
        """INSERT OR REPLACE INTO judges
        SELECT judge, json_extract(result, '$.judge.fingerprint'), json_extract(result, '$.judge')
        FROM results WHERE json_valid(result) ORDER BY rowid""",
    ),
}
