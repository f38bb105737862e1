//! Text, diffs and shell lines.

use std::rc::Rc;

use bytes::Bytes;
use serde::Deserialize;
use unicode_width::UnicodeWidthStr;

use crate::{
    host::{Methods, methods},
    kernel::{Result, Value, bail, text},
    script::{charge, linear},
    shell,
};

pub const METHODS: Methods<()> = methods!(now: decode, head, tail, excerpt, lines, trim, fold, lower, width, clean, similarity, nearest);
pub const DIFF: Methods<()> = methods!(now: unified);
pub const SHELL: Methods<()> = methods!(now: parse, quote);

/// About what a diff needs for each line.
const LINE_BYTES: usize = 48;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct DecodeOptions {
    partial: bool,
}

fn decode(_: &Rc<()>, (bytes, options): (Bytes, Option<DecodeOptions>)) -> Result<String> {
    let is_whole = !options.unwrap_or_default().partial;
    linear(bytes.len(), move || text::decode_part(&bytes, is_whole))?
}

fn head(_: &Rc<()>, (whole, bytes): (String, f64)) -> Result<Value> {
    Ok(text::head(&whole, bytes as usize).into())
}

fn tail(_: &Rc<()>, (whole, bytes): (String, f64)) -> Result<Value> {
    Ok(text::tail(&whole, bytes as usize).into())
}

fn excerpt(_: &Rc<()>, (whole, bytes): (String, f64)) -> Result<String> {
    Ok(text::excerpt(&whole, bytes as usize))
}

fn lines(_: &Rc<()>, (whole,): (String,)) -> Result<Value> {
    if whole.lines().nth(1_000_000).is_some() {
        bail!(Limit, "the text has more than a million lines; split it in pieces");
    }
    Ok(text::without_bom(&whole).lines().collect())
}

fn trim(_: &Rc<()>, (whole,): (String,)) -> Result<Value> {
    Ok(whole.trim().into())
}

fn fold(_: &Rc<()>, (whole,): (String,)) -> Result<String> {
    // One character can stand for a phrase, eleven times its size.
    let _charge = charge(if whole.is_ascii() { 0 } else { whole.len() * 11 })?;
    linear(whole.len(), move || text::fold(&whole))
}

fn lower(_: &Rc<()>, (whole,): (String,)) -> Result<String> {
    linear(whole.len(), move || whole.to_lowercase())
}

fn width(_: &Rc<()>, (whole,): (String,)) -> Result<usize> {
    linear(whole.len(), move || whole.width())
}

fn clean(_: &Rc<()>, (whole,): (String,)) -> Result<String> {
    linear(whole.len(), move || text::clean(&whole))
}

/// Only the starts are compared, since the cost is the product of the lengths.
fn similarity(_: &Rc<()>, (a, b): (String, String)) -> Result<f64> {
    Ok(strsim::normalized_levenshtein(text::head(&a, 1000), text::head(&b, 1000)))
}

fn nearest(_: &Rc<()>, (word, candidates): (String, Vec<String>)) -> Result<Option<String>> {
    linear(word.len().min(200) * candidates.len() * 20, move || text::nearest(&word, candidates))
}

fn unified(_: &Rc<()>, (old, new): (String, String)) -> Result<String> {
    let lines = memchr::memchr_iter(b'\n', old.as_bytes()).count()
        + memchr::memchr_iter(b'\n', new.as_bytes()).count();
    let _charge = charge(lines * LINE_BYTES)?;
    // At worst, each line is compared with each other.
    linear(lines.saturating_mul(lines).max(old.len() + new.len()), move || text::diff(&old, &new))
}

fn parse(_: &Rc<()>, (line,): (String,)) -> Result<Value> {
    // Nested commands repeat their text.
    Ok(Value::of(&linear(line.len().saturating_mul(line.len()), move || shell::parse(&line))?))
}

fn quote(_: &Rc<()>, (word,): (String,)) -> Result<String> {
    Ok(shell::quote(&word))
}
