//! Collects the lines that a search finds in one file.

use std::io;

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, Sink, SinkContext, SinkMatch};

use crate::kernel::text;

const MAX_LINE: usize = 500;
/// How much is shown before a match that lies deep in its line.
const LEAD: usize = 200;

pub(super) struct Line {
    pub text: String,
    pub is_context: bool,
}

pub(super) struct MatchingLines<'a> {
    pub matcher: &'a RegexMatcher,
    pub limit: usize,
    /// Each with its number.
    pub lines: Vec<(u64, Line)>,
}

impl MatchingLines<'_> {
    /// Returns whether there is room for more.
    fn keep(&mut self, number: Option<u64>, bytes: &[u8], is_context: bool) -> bool {
        let line = String::from_utf8_lossy(bytes);
        let text = self.excerpt(line.trim_end_matches(['\r', '\n']));
        self.lines.push((number.unwrap_or_default(), Line { text, is_context }));
        self.lines.len() < self.limit
    }

    fn excerpt(&self, line: &str) -> String {
        if line.len() > MAX_LINE
            && let Ok(Some(found)) = self.matcher.find(line.as_bytes())
            && found.end() > MAX_LINE
            && found.start() > LEAD
        {
            let rest = text::tail(line, line.len() - found.start() + LEAD);
            return format!("…{}", text::excerpt(rest, MAX_LINE));
        }
        text::excerpt(line, MAX_LINE)
    }
}

impl Sink for MatchingLines<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        Ok(self.keep(line.line_number(), line.bytes(), false))
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        Ok(self.keep(line.line_number(), line.bytes(), true))
    }
}
