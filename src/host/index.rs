//! `ctx.index`: full-text search over SQLite's FTS5, fed with tokens of our own.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use rusqlite::{Connection, ErrorCode, TransactionBehavior, params};
use rust_stemmers::{Algorithm, Stemmer};
use serde::Deserialize;

use super::{Ctx, Many, Methods, methods};
use crate::kernel::off_thread;
use crate::script::linear;
use crate::{
    files::state,
    kernel::{Callback, Json, Result, Value, error, object, text},
};

pub const METHODS: Methods<Ctx> = methods!(now: tokens; later: sync, stamp, search);

/// Part of the file's name, so that a change to the tables or the tokens starts a new cache.
const FORMAT: u32 = 3;
const TABLES: &str = "
    PRAGMA synchronous = OFF;
    PRAGMA mmap_size = 1000000000;
    CREATE TABLE IF NOT EXISTS sources (name TEXT PRIMARY KEY, version TEXT) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS stamp (text TEXT);
    CREATE TABLE IF NOT EXISTS documents (id INTEGER PRIMARY KEY, source TEXT, text TEXT, data TEXT);
    CREATE INDEX IF NOT EXISTS by_source ON documents (source);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (tokens, content = '', tokenize = 'ascii');
";
/// How much text is written in one transaction.
const BATCH: usize = 4 << 20;
const MAX_TERMS: usize = 200;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    text: String,
    #[serde(default)]
    data: Json,
}

/// A source, and its version and documents unless it is gone.
type Update = (String, Option<(String, Vec<Document>)>);

fn is_unspaced(character: char) -> bool {
    matches!(u32::from(character), 0x3040..=0x30ff | 0x3400..=0x4dbf | 0x4e00..=0x9fff | 0x20000..=0x323af)
}

fn tokenize(text: &str) -> Vec<String> {
    let (stemmer, characters): (_, Vec<char>) =
        (Stemmer::create(Algorithm::English), text::fold(text).chars().collect());
    let class = |character: char| character.is_alphanumeric().then(|| is_unspaced(character));
    let mut tokens = Vec::new();
    for run in characters.chunk_by(|a, b| class(*a) == class(*b)) {
        match class(run[0]) {
            None => {}
            Some(true) => tokens.extend(run.windows(run.len().min(2)).map(String::from_iter)),
            Some(false) => {
                tokens.push(stemmer.stem(&run.iter().take(100).collect::<String>()).into_owned())
            }
        }
    }
    tokens
}

/// What a text is indexed under. Many Chinese words are one character, so each also stands alone.
fn entries(text: &str) -> String {
    let mut tokens = tokenize(text);
    let characters: Vec<char> = text::fold(text).chars().collect();
    let runs = characters.split(|character| !is_unspaced(*character)).filter(|run| run.len() > 1);
    tokens.extend(runs.flatten().map(char::to_string));
    tokens.join(" ")
}

fn tokens(_: &Rc<Ctx>, (text,): (String,)) -> Result<Value> {
    let tokens = linear(text.len() * 8, move || tokenize(text::head(&text, 1 << 20)))?;
    Ok(tokens.into_iter().collect())
}

fn file(ctx: &Ctx, name: &str) -> PathBuf {
    ctx.rights()
        .data
        .join(format!("index-{FORMAT}-{}.sqlite", text::head(&text::sha256(name.as_bytes()), 16)))
}

/// Does `work` on the database. One that is damaged is emptied first, as it is only a cache.
async fn with<T: Send + 'static>(
    path: &Path,
    work: impl Fn(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
) -> Result<T> {
    let path = path.to_owned();
    let attempt = move |path: &Path| {
        let mut connection = Connection::open(path)?;
        connection.busy_timeout(Duration::from_secs(30))?;
        connection.execute_batch(TABLES)?;
        work(&mut connection)
    };
    off_thread(move |_| {
        if !path.exists() {
            state::open(&path)?;
        }
        let outcome = match attempt(&path) {
            Err(cause)
                if matches!(
                    cause.sqlite_error_code(),
                    Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
                ) =>
            {
                state::write(&path, b"")?;
                attempt(&path)
            }
            other => other,
        };
        outcome.map_err(|cause| {
            error!(Failed, "{}: {cause}; it is only a cache, and can be removed", path.display())
        })
    })
    .await
}

async fn sync(
    ctx: Rc<Ctx>,
    (name, versions, read, stamp): (String, BTreeMap<String, String>, Callback, Option<String>),
) -> Result<()> {
    let path = file(&ctx, &name);
    let stored = |db: &mut Connection| {
        db.prepare("SELECT name, version FROM sources")?
            .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect()
    };
    let stored: HashMap<String, String> = with(&path, stored).await?;
    let mut updates: Vec<Update> = stored
        .keys()
        .filter(|source| !versions.contains_key(*source))
        .map(|source| (source.clone(), None))
        .collect();
    let mut size = 0;
    for (source, version) in
        versions.into_iter().filter(|(source, version)| stored.get(source) != Some(version))
    {
        let documents: Vec<Document> = read
            .call(vec![source.as_str().into()])
            .await?
            .decode()
            .map_err(|error| error.within(&source))?;
        size += documents.iter().map(|document| document.text.len() + 100).sum::<usize>();
        updates.push((source, Some((version, documents))));
        if size > BATCH {
            let batch = std::mem::take(&mut updates);
            with(&path, move |db| write(db, &batch, None)).await?;
            size = 0;
        }
    }
    if updates.is_empty() && stamp.is_none() {
        return Ok(());
    }
    with(&path, move |db| write(db, &updates, stamp.as_deref())).await
}

async fn stamp(ctx: Rc<Ctx>, (name,): (String,)) -> Result<Option<String>> {
    with(&file(&ctx, &name), |db| db.query_row("SELECT max(text) FROM stamp", [], |row| row.get(0)))
        .await
}

fn write(db: &mut Connection, updates: &[Update], stamp: Option<&str>) -> rusqlite::Result<()> {
    let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    db.execute("DELETE FROM stamp", [])?;
    db.execute("INSERT INTO stamp VALUES (?)", [stamp])?;
    for (source, fresh) in updates {
        // A table that keeps no content has to be told which tokens to forget.
        let mut removal =
            db.prepare_cached("DELETE FROM documents WHERE source = ? RETURNING id, text")?;
        let old: Vec<(i64, String)> = removal
            .query_map([source], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect::<Result<_, _>>()?;
        for (id, text) in old {
            db.prepare_cached("INSERT INTO words (words, rowid, tokens) VALUES ('delete', ?, ?)")?
                .execute(params![id, entries(&text)])?;
        }
        db.prepare_cached("DELETE FROM sources WHERE name = ?")?.execute([source])?;
        let Some((version, documents)) = fresh else { continue };
        db.prepare_cached("INSERT INTO sources VALUES (?, ?)")?.execute([source, version])?;
        for Document { text, data } in documents {
            let id = db
                .prepare_cached("INSERT INTO documents VALUES (NULL, ?, ?, ?)")?
                .insert(params![source, text, data.to_string()])?;
            db.prepare_cached("INSERT INTO words (rowid, tokens) VALUES (?, ?)")?
                .execute(params![id, entries(text)])?;
        }
    }
    db.commit()
}

async fn search(
    ctx: Rc<Ctx>,
    (name, query, limit): (String, String, Option<usize>),
) -> Result<Many> {
    let quoted = |token: String| format!("\"{token}\"");
    let terms: BTreeSet<String> =
        tokenize(text::head(&query, 64 << 10)).into_iter().take(MAX_TERMS).map(quoted).collect();
    let expression = terms.into_iter().collect::<Vec<_>>().join(" OR ");
    let find = move |db: &mut Connection| {
        let db = db.transaction()?;
        let documents: i64 =
            db.query_row("SELECT count(*) FROM documents", [], |row| row.get(0))?;
        let mut scored: Vec<(i64, f64)> = Vec::new();
        if !expression.is_empty() {
            let mut matching =
                db.prepare("SELECT rowid, -bm25(words) FROM words WHERE words MATCH ?")?;
            scored = matching
                .query_map([&expression], |row| Ok((row.get(0)?, row.get(1)?)))?
                .collect::<Result<_, _>>()?;
        }
        scored.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
        let mut lookup = db.prepare("SELECT source, text, data FROM documents WHERE id = ?")?;
        let hit = |(id, score): &(i64, f64)| {
            lookup.query_row([id], |row| Ok(([row.get(0)?, row.get(1)?, row.get(2)?], *score)))
        };
        let hits: Vec<([String; 3], f64)> =
            scored.iter().take(limit.unwrap_or(50).min(1000)).map(hit).collect::<Result<_, _>>()?;
        Ok((hits, documents, scored.len()))
    };
    let (hits, documents, matches) = with(&file(&ctx, &name), find).await?;
    let hit = |([source, text, data], score): ([String; 3], f64)| {
        object! { "source": source, "text": text, "data": serde_json::from_str::<Json>(&data).ok(), "score": score }
    };
    Ok(Many(vec![
        hits.into_iter().map(hit).collect(),
        object! { "documents": documents, "matches": matches },
    ]))
}
