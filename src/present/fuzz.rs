//! No text reaches the terminal as anything but text, and no line is wider than the screen.

use fastrand::Rng;

use crate::{
    kernel::{fuzz, text},
    present::{diff, highlight, line, markdown::Markdown},
};

pub const MARKDOWN: &[&str] = &[
    "# Title\n\nSome *words*, `code` and a [link](https://example.com) \
        漢字.\n\n1. one\n   - [x] two\n\n> quote\n\n---\n",
    "```rust\nfn main() { let s = \"é\\\"\"; /* c */ } // 0x1f\n```\n\n```diff\n@@ -1 +1 @@\n-old\n+new\n```\n",
    "| a | b |\n|---|--:|\n| 漢 | ~~2~~ |\n\n<div>&#27;[2J &amp;</div>\n\n&#x1b;]0;title&#7; \x1b[31mred\n",
];

pub fn check_markdown(input: &str, rng: &mut Rng) {
    let mut markdown = Markdown::default();
    let columns = rng.usize(1..100);
    let mut lines = Vec::new();
    for piece in fuzz::pieces(rng, input) {
        lines.extend(markdown.push(&piece, columns));
    }
    lines.extend(markdown.preview(columns));
    lines.extend(markdown.finish(columns));
    for line in lines {
        assert!(
            line.iter().flat_map(|span| span.text.chars()).all(|it| !it.is_control() || it == '\t')
        );
        assert!(line::width(&line::clip(&line, columns)) <= columns);
    }
}

#[test]
fn markdown_is_drawn_as_text_that_fits() {
    fuzz::each(MARKDOWN, check_markdown);
}

pub const CODE: &[&str] =
    &["let s = \"é\\\"\"; /* c */ 'x' 0x1f // end", "+local t = [[a]] -- b", "-x = 'a' # b"];

pub fn check_highlighting(input: &str, rng: &mut Rng) {
    let line = text::clean(input).replace('\n', " ");
    let language = ["rust", "lua", "py", "sh", ""][rng.usize(..5)];
    for spans in [highlight::code(&line, language), highlight::diff(&line, language)] {
        assert_eq!(spans.iter().map(|span| span.text.as_str()).collect::<String>(), line);
    }
}

#[test]
fn highlighting_keeps_every_character() {
    fuzz::each(CODE, check_highlighting);
}

pub const DIFFS: &[&str] = &[
    "diff --git a/a.lua b/a.lua\nindex 1..2\n--- a/a.lua\n+++ b/a.lua\n@@ -9,2 +9,2 @@ f\n é\n--- x\n+++ y\n",
    "@@ -1 +1,2 @@\n-local s = 'é漢' -- a\r\n\\ No newline\n+local t = 'e\u{301}漢' -- b\n+\n",
];

pub fn check_diff(input: &str, rng: &mut Rng) {
    diff::render(input, "");
    let lines: Vec<&str> = input.split('\n').collect();
    let mut hunk = format!("@@ -1,{0} +1,{0} @@\n", lines.len());
    for line in &lines {
        hunk += &format!("{}{line}\n", ['+', '-', ' '][rng.usize(..3)]);
    }
    let rows = diff::render(&hunk, "lua");
    let text = |row: &line::Line| row[1..].iter().map(|it| it.text.as_str()).collect::<String>();
    assert_eq!(rows.iter().map(text).collect::<Vec<_>>(), lines);
}

#[test]
fn a_diff_keeps_every_byte_of_its_lines() {
    fuzz::each(DIFFS, check_diff);
}

pub const ESCAPES: &[&str] = &["a\x1b[31mb\x1b]0;t\x07c\r\n\u{9b}2J漢\u{202e}d\x1bP1\x1b\\e"];

pub fn check_cleaning(input: &str, rng: &mut Rng) {
    let mut cleaner = text::Cleaner::default();
    let joined: String = fuzz::pieces(rng, input).iter().map(|piece| cleaner.push(piece)).collect();
    assert_eq!(joined, text::clean(input));
    assert!(
        (joined + &text::visible(input)).chars().all(|it| !it.is_control() || "\n\t".contains(it))
    );
}

#[test]
fn cleaning_is_the_same_however_the_text_is_split() {
    fuzz::each(ESCAPES, check_cleaning);
}
