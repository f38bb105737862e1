//! Regular expressions that run in linear time.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use bytes::Bytes;
use regex::bytes::{Captures, Regex};

use crate::{
    host::{Methods, methods},
    kernel::{Result, Value, bail, error, object},
};

pub const METHODS: Methods<()> = methods!(now: test, find, find_all, replace, escape);

const MAX_MATCHES: usize = 100_000;
const MAX_BYTES: usize = 48 << 20;

thread_local! {
    static COMPILED: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default();
}

fn compile(pattern: String) -> Result<Rc<Regex>> {
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(regex) = compiled.get(&pattern) {
            return Ok(regex.clone());
        }
        if compiled.len() >= 128 {
            compiled.clear();
        }
        let regex = Regex::new(&pattern).map_err(|cause| error!(Invalid, "{cause}"))?;
        Ok(compiled.entry(pattern).or_insert(Rc::new(regex)).clone())
    })
}

fn describe(captures: &Captures<'_>, text: &Bytes) -> Value {
    let whole = captures.get_match();
    let groups = captures
        .iter()
        .skip(1)
        .map(|group| group.map_or_else(Bytes::new, |it| text.slice(it.range())));
    object! {
        "text": text.slice(whole.range()),
        "start": whole.start() + 1,
        "stop": whole.end(),
        "groups": groups.collect::<Value>(),
    }
}

fn test(_: &Rc<()>, (pattern, text): (String, Bytes)) -> Result<bool> {
    Ok(compile(pattern)?.is_match(&text))
}

fn find(_: &Rc<()>, (pattern, text): (String, Bytes)) -> Result<Option<Value>> {
    Ok(compile(pattern)?.captures(&text).map(|captures| describe(&captures, &text)))
}

fn find_all(_: &Rc<()>, (pattern, text): (String, Bytes)) -> Result<Value> {
    let found: Vec<Value> = compile(pattern)?
        .captures_iter(&text)
        .take(MAX_MATCHES + 1)
        .map(|it| describe(&it, &text))
        .collect();
    if found.len() > MAX_MATCHES {
        bail!(Limit, "there are more than {MAX_MATCHES} matches; search in pieces");
    }
    Ok(found.into_iter().collect())
}

fn replace(_: &Rc<()>, (pattern, text, with): (String, Bytes, Bytes)) -> Result<Vec<u8>> {
    let mut replaced = Vec::new();
    let mut done = 0;
    let groups = with.iter().filter(|byte| **byte == b'$').count();
    for captures in compile(pattern)?.captures_iter(&text) {
        let whole = captures.get_match();
        if replaced.len() + whole.len().saturating_mul(groups) > MAX_BYTES {
            bail!(Limit, "the result would be longer than 48 MB");
        }
        replaced.extend_from_slice(&text[done..whole.start()]);
        captures.expand(&with, &mut replaced);
        done = whole.end();
    }
    replaced.extend_from_slice(&text[done..]);
    Ok(replaced)
}

fn escape(_: &Rc<()>, (text,): (String,)) -> Result<String> {
    Ok(regex::escape(&text))
}
