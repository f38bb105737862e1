//! Reads a unified diff. It may be cut short, or have wrong counts, and every line still has a place.

#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Unchanged,
    Added,
    Removed,
}

pub struct CodeLine<'a> {
    pub sign: Sign,
    /// In the old file for a removed line, and else in the new. None if no hunk header gave it.
    pub number: Option<usize>,
    pub text: &'a str,
}

pub enum Row<'a> {
    File {
        path: &'a str,
    },
    Hunk {
        heading: &'a str,
    },
    Code(CodeLine<'a>),
    /// Anything else, such as a change of mode.
    Note(&'a str),
}

/// The part of one file that a hunk has yet to show.
#[derive(Clone, Copy, Default)]
struct Remaining {
    next: Option<usize>,
    count: usize,
}

impl Remaining {
    /// From `12,3` or `12`.
    fn parse(range: &str) -> Option<Self> {
        let (start, count) = range.split_once(',').unwrap_or((range, "1"));
        Some(Self { next: Some(start.parse().ok()?), count: count.parse().ok()? })
    }

    fn advance(&mut self) -> Option<usize> {
        let number = self.next;
        self.next = number.and_then(|it| it.checked_add(1));
        self.count = self.count.saturating_sub(1);
        number
    }
}

#[derive(Default)]
struct Hunk {
    old: Remaining,
    new: Remaining,
}

impl Hunk {
    /// From `@@ -1,2 +1,3 @@ heading`.
    fn parse(line: &str) -> Option<(Self, &str)> {
        let (ranges, heading) = line.strip_prefix("@@ -")?.split_once(" @@")?;
        let (old, new) = ranges.split_once(" +")?;
        Some((Self { old: Remaining::parse(old)?, new: Remaining::parse(new)? }, heading.trim()))
    }

    fn is_open(&self) -> bool {
        self.old.count > 0 || self.new.count > 0
    }

    fn code<'a>(&mut self, line: &'a str) -> Option<CodeLine<'a>> {
        let (sign, text) = match line.split_at_checked(1) {
            Some(("+", text)) => (Sign::Added, text),
            Some(("-", text)) => (Sign::Removed, text),
            Some((" ", text)) => (Sign::Unchanged, text),
            // Editors strip the space from an empty line of context.
            _ if line.is_empty() && self.is_open() => (Sign::Unchanged, line),
            _ => return None,
        };
        let number = match sign {
            Sign::Added => self.new.advance(),
            Sign::Removed => self.old.advance(),
            Sign::Unchanged => {
                self.old.advance();
                self.new.advance()
            }
        };
        Some(CodeLine { sign, number, text })
    }
}

pub fn rows(diff: &str) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    let mut hunk = Hunk::default();
    // The path of a `diff --git` line, until its first hunk.
    let mut git_path = None;
    let mut lines = diff.split_terminator('\n').peekable();
    while let Some(line) = lines.next() {
        if let Some((header, heading)) = Hunk::parse(line) {
            hunk = header;
            git_path = None;
            rows.push(Row::Hunk { heading });
        } else if let Some(path) = path_of_git_header(line) {
            hunk = Hunk::default();
            git_path = Some(path);
            rows.push(Row::File { path });
        } else if git_path.is_some() && line.starts_with("index ") {
            continue;
        } else if !hunk.is_open()
            && let Some(old) = line.strip_prefix("--- ")
            && let Some(new) = lines.peek().and_then(|next| next.strip_prefix("+++ "))
        {
            lines.next();
            hunk = Hunk::default();
            let path = path_of_headers(old, new);
            if git_path != Some(path) {
                rows.push(Row::File { path });
            }
        } else {
            rows.push(hunk.code(line).map_or(Row::Note(line), Row::Code));
        }
    }
    rows
}

fn path_of_git_header(line: &str) -> Option<&str> {
    let (_, path) = line.strip_prefix("diff --git a/")?.rsplit_once(" b/")?;
    Some(path.trim_end())
}

fn path_of_headers<'a>(old: &'a str, new: &'a str) -> &'a str {
    let [old, new] =
        [old, new].map(|header| header.split('\t').next().unwrap_or(header).trim_end());
    match (old, new) {
        (_, "/dev/null") => old.strip_prefix("a/").unwrap_or(old),
        // With the same path in both, `b/` is a real folder.
        _ if old == new => new,
        _ => new.strip_prefix("b/").unwrap_or(new),
    }
}
