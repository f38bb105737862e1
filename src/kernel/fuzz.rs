//! Seeded damage to sound inputs, for the fuzz and abuse tests.
//!
//! `WRENCH_SEED` picks another sequence, and `WRENCH_ABUSE=full` the long form of each test.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

/// What parsers tend to trip over.
const AWKWARD: [&str; 44] = [
    "\0",
    "\r",
    "\n",
    "\r\n",
    "\t",
    " ",
    "\x1b",
    "\x1b[",
    "\x1b]0;",
    "\u{9b}",
    "\u{feff}",
    "\u{202e}",
    "\u{301}",
    "é",
    "漢",
    "👩‍🔧",
    "İ",
    "\"",
    "'",
    "`",
    "\\",
    "\\ud800",
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    "<",
    ">",
    "|",
    "$(",
    "*",
    "#",
    ":",
    ",",
    "-",
    "null",
    "{}",
    "[]",
    "-1",
    "1e999",
    "18446744073709551615",
    "4294967296",
];

pub fn rounds(short: usize, full: usize) -> usize {
    if std::env::var("WRENCH_ABUSE").is_ok_and(|it| it == "full") { full } else { short }
}

pub fn rng() -> Rng {
    Rng::with_seed(
        std::env::var("WRENCH_SEED").map_or(1, |it| it.parse().expect("WRENCH_SEED is a number")),
    )
}

pub fn mutate(rng: &mut Rng, sound: &[u8]) -> Vec<u8> {
    let mut bytes = sound.to_vec();
    for _ in 0..rng.usize(1..6) {
        let start = rng.usize(..=bytes.len());
        let end = (start + rng.usize(..20)).min(bytes.len());
        let word =
            start + bytes[start..].iter().take_while(|it| it.is_ascii_alphanumeric()).count();
        let awkward = AWKWARD[rng.usize(..AWKWARD.len())].as_bytes();
        let (span, new) = match rng.u8(..12) {
            0 => (start..bytes.len(), Vec::new()),
            1 | 2 => (start..end, Vec::new()),
            3 => (start..end, bytes[start..end].repeat(rng.usize(2..60))),
            4 => (start..start, vec![rng.u8(..)]),
            5 => (
                start..start,
                sound.iter().skip(rng.usize(..=sound.len())).take(40).copied().collect(),
            ),
            6..=8 => (start..word, awkward.to_vec()),
            _ => (start..start, awkward.to_vec()),
        };
        bytes.splice(span, new);
    }
    bytes
}

/// Runs `check` on the samples and on mutants of them, and names the first inputs that make it panic.
pub fn each(samples: &[&str], mut check: impl FnMut(&str, &mut Rng)) {
    let mut rng = rng();
    let mut findings = Vec::new();
    for round in 0..rounds(1000, 30_000) {
        let sample = samples[round % samples.len()].as_bytes();
        let bytes = if round < samples.len() { sample.to_vec() } else { mutate(&mut rng, sample) };
        let input = String::from_utf8_lossy(&bytes);
        if catch_unwind(AssertUnwindSafe(|| check(&input, &mut rng))).is_err() {
            findings.push(input.into_owned());
        }
        assert!(findings.len() < 40, "{findings:#?}");
    }
    assert!(findings.is_empty(), "{findings:#?}");
}

/// The text in pieces of random length.
pub fn pieces(rng: &mut Rng, text: &str) -> Vec<String> {
    let mut signs = text.chars();
    let piece = || {
        Some(signs.by_ref().take(rng.usize(1..12)).collect::<String>()).filter(|it| !it.is_empty())
    };
    std::iter::from_fn(piece).collect()
}
