//! Regular expressions. One search takes time in proportion to the text and the pattern.

use std::{
    collections::BTreeMap,
    ops::Range,
    rc::Rc,
    sync::{Arc, Mutex, PoisonError},
};

use bytes::Bytes;
use regex::bytes::{Captures, Regex, RegexBuilder};

use crate::{
    host::{Methods, methods},
    kernel::{Result, Value, bail, error, object},
    script::{Job, offload},
};

pub const METHODS: Methods<()> = methods!(now: test, find, find_all, replace, escape);

const MAX_PATTERN: usize = 1 << 20;
const MAX_MATCHES: usize = 100_000;
const MAX_GROUPS: usize = 1_000_000;
const MAX_BYTES: usize = 48 << 20;
/// A pattern that compiles to more than this is not run on the main thread.
const SMALL_PROGRAM: usize = 256 << 10;
/// Finding all matches can take time in the square of the text's length.
const SHORT_TEXT: usize = 2 << 10;

static SMALL: Cache = Cache::new(128);
/// Each can take 10 MB.
static LARGE: Cache = Cache::new(16);

/// Where the whole match is, and then each group.
type Spans = Vec<Range<usize>>;

/// Compiled patterns. It starts afresh when it is full.
struct Cache {
    capacity: usize,
    programs: Mutex<BTreeMap<String, Arc<Regex>>>,
}

impl Cache {
    const fn new(capacity: usize) -> Self {
        Self { capacity, programs: Mutex::new(BTreeMap::new()) }
    }

    fn get(&self, pattern: &str) -> Option<Arc<Regex>> {
        self.programs.lock().unwrap_or_else(PoisonError::into_inner).get(pattern).cloned()
    }

    fn keep(&self, regex: Regex) -> Arc<Regex> {
        let mut programs = self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        if programs.len() >= self.capacity {
            programs.clear();
        }
        let regex = Arc::new(regex);
        programs.insert(regex.as_str().to_owned(), regex.clone());
        regex
    }
}

/// None for a pattern that is large or wrong.
fn compile_small(pattern: &str) -> Option<Arc<Regex>> {
    if let Some(regex) = SMALL.get(pattern) {
        return Some(regex);
    }
    if pattern.len() > SHORT_TEXT || LARGE.get(pattern).is_some() {
        return None;
    }
    let regex = RegexBuilder::new(pattern).size_limit(SMALL_PROGRAM).build().ok()?;
    Some(SMALL.keep(regex))
}

fn compile_large(pattern: &str) -> Result<Arc<Regex>> {
    if let Some(regex) = LARGE.get(pattern) {
        return Ok(regex);
    }
    let regex = Regex::new(pattern).map_err(|cause| error!(Invalid, "{cause}"))?;
    Ok(LARGE.keep(regex))
}

/// Runs `search` on the spot if it cannot take long.
fn run<T: Send + 'static>(
    pattern: String,
    text: &Bytes,
    search: impl FnOnce(&Regex, &[u8], &Job) -> Result<T> + Send + 'static,
) -> Result<T> {
    if pattern.len() > MAX_PATTERN {
        bail!(Limit, "a pattern is at most 1 MB");
    }
    let small = compile_small(&pattern);
    if let Some(regex) = small.as_ref().filter(|_| text.len() <= SHORT_TEXT) {
        return search(regex, text, &Job::OnTheSpot);
    }
    let text = text.clone();
    offload(move |job| {
        let regex = small.map_or_else(|| compile_large(&pattern), Ok)?;
        search(&regex, &text, job)
    })
}

fn spans(captures: &Captures<'_>) -> Spans {
    captures.iter().map(|group| group.map_or(0..0, |it| it.range())).collect()
}

fn describe(spans: &Spans, text: &Bytes) -> Value {
    let whole = spans[0].clone();
    object! {
        "start": whole.start + 1,
        "stop": whole.end,
        "text": text.slice(whole),
        "groups": spans[1..].iter().map(|group| text.slice(group.clone())).collect::<Value>(),
    }
}

fn test(_: &Rc<()>, (pattern, text): (String, Bytes)) -> Result<bool> {
    run(pattern, &text, |regex, text, _| Ok(regex.is_match(text)))
}

fn find(_: &Rc<()>, (pattern, text): (String, Bytes)) -> Result<Option<Value>> {
    let found = run(pattern, &text, |regex, text, _| Ok(regex.captures(text).as_ref().map(spans)))?;
    Ok(found.map(|spans| describe(&spans, &text)))
}

fn find_all(_: &Rc<()>, (pattern, text): (String, Bytes)) -> Result<Value> {
    let found = run(pattern, &text, |regex, text, job| {
        let mut found = Vec::new();
        for captures in regex.captures_iter(text) {
            job.check()?;
            found.push(spans(&captures));
            if found.len() > MAX_MATCHES || found.len() * captures.len() > MAX_GROUPS {
                bail!(
                    Limit,
                    "there are more than {MAX_MATCHES} matches or a million groups; search in pieces"
                );
            }
        }
        Ok(found)
    })?;
    Ok(found.iter().map(|spans| describe(spans, &text)).collect())
}

fn replace(_: &Rc<()>, (pattern, text, with): (String, Bytes, Bytes)) -> Result<Vec<u8>> {
    let references = memchr::memchr_iter(b'$', &with).count();
    run(pattern, &text, move |regex, text, job| {
        let mut replaced = Vec::new();
        let mut done = 0;
        for captures in regex.captures_iter(text) {
            job.check()?;
            let whole = captures.get_match();
            if replaced.len() + whole.len().max(1).saturating_mul(references) > MAX_BYTES {
                bail!(Limit, "the result would be longer than 48 MB");
            }
            replaced.extend_from_slice(&text[done..whole.start()]);
            captures.expand(&with, &mut replaced);
            done = whole.end();
        }
        replaced.extend_from_slice(&text[done..]);
        Ok(replaced)
    })
}

fn escape(_: &Rc<()>, (text,): (String,)) -> Result<String> {
    Ok(regex::escape(&text))
}
