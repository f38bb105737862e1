//! Colours code with the theme's roles, so that it suits any terminal and skin.

use std::sync::LazyLock;

use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use super::line::{Line, span};

/// A longer line stays plain, since a grammar can take time in the square of its length.
const MAX_LINE_BYTES: usize = 1000;
/// What one highlighter is given after this much stays plain.
const MAX_TEXT_BYTES: usize = 128 << 10;
/// Code that nests deeper stays plain from there on, since each token costs a look at every level.
const MAX_DEPTH: usize = 200;

/// Only the list is read at the first use. A grammar is unpacked once its language is needed.
static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The first entry that a scope starts with gives its role.
static ROLES: LazyLock<Vec<(Scope, &str)>> = LazyLock::new(|| {
    let roles = [
        ("comment", "comment"),
        ("string.unquoted.plain", ""),
        ("string", "string"),
        ("constant.numeric", "number"),
        ("constant.language", "number"),
        ("keyword", "keyword"),
        ("storage", "keyword"),
        ("variable.language", "keyword"),
        ("entity.name.tag", "keyword"),
        ("entity.name.function", "function"),
        ("entity.other.attribute-name", "function"),
        ("variable.function", "function"),
        ("support.function", "function"),
        ("support.macro", "function"),
        ("entity.name.section", "heading"),
        ("entity.name", "type"),
        ("entity.other.inherited-class", "type"),
        ("support.type", "type"),
        ("support.class", "type"),
        ("markup.heading", "heading"),
        ("markup.bold", "bold"),
        ("markup.italic", "italic"),
        ("markup.raw.inline", "code"),
        // Code inside a string is not part of it.
        ("meta.interpolation", ""),
        ("meta.template.expression", ""),
        ("source", ""),
    ];
    roles.into_iter().filter_map(|(scope, role)| Some((Scope::new(scope).ok()?, role))).collect()
});

/// Where a grammar stands between two lines.
#[derive(Clone)]
struct Parser {
    state: ParseState,
    scopes: ScopeStack,
}

#[derive(Clone, Default)]
enum Mode {
    #[default]
    Plain,
    Diff,
    Code(Parser),
}

/// Colours the lines of a text in order, so that a comment or string may span several.
#[derive(Clone, Default)]
pub struct Highlighter {
    mode: Mode,
    parsed_bytes: usize,
}

impl Highlighter {
    /// `language` is a name, an extension or a file's path. One that is not known stays plain.
    pub fn new(language: &str) -> Self {
        let mut highlighter = Self::default();
        highlighter.restart(language);
        highlighter
    }

    /// Begins another piece of code, which shares the limit on work with those before it.
    pub fn restart(&mut self, language: &str) {
        let file_name = language.rsplit('/').next().unwrap_or(language);
        let extension = file_name.rsplit('.').next().unwrap_or(file_name);
        self.mode = match extension {
            "diff" | "patch" => Mode::Diff,
            // These spare the loading of the grammars.
            "" | "text" | "plain" | "plaintext" => Mode::Plain,
            _ if self.parsed_bytes > MAX_TEXT_BYTES => Mode::Plain,
            _ => match grammar(file_name).or_else(|| grammar(extension)) {
                Some(grammar) => Mode::Code(Parser::new(grammar)),
                None => Mode::Plain,
            },
        };
    }

    /// The spans hold all of `line`, which comes without its line break.
    pub fn line(&mut self, line: &str) -> Line {
        match &mut self.mode {
            Mode::Diff => return diff(line, ""),
            Mode::Code(parser) if line.len() <= MAX_LINE_BYTES => {
                self.parsed_bytes += line.len() + 1;
                if self.parsed_bytes <= MAX_TEXT_BYTES
                    && let Some(spans) = parser.parse(line)
                {
                    return spans;
                }
                self.mode = Mode::Plain;
            }
            _ => {}
        }
        vec![span(line, "")]
    }
}

fn grammar(name: &str) -> Option<&'static SyntaxReference> {
    let name = name.to_lowercase();
    GRAMMARS.find_syntax_by_token(match name.as_str() {
        "luau" => "lua",
        "shell" | "console" => "sh",
        "jsonc" | "json5" => "json",
        "golang" => "go",
        "csharp" => "cs",
        "python3" => "py",
        "jsx" => "tsx",
        other => other,
    })
}

impl Parser {
    fn new(grammar: &SyntaxReference) -> Self {
        Self { state: ParseState::new(grammar), scopes: ScopeStack::new() }
    }

    /// None if the grammar fails, after which its state is of no use.
    fn parse(&mut self, line: &str) -> Option<Line> {
        let changes = self.state.parse_line(&format!("{line}\n"), &GRAMMARS).ok()?;
        let mut spans = Line::new();
        let mut start = 0;
        for (position, change) in changes {
            let end = position.clamp(start, line.len());
            self.append(&mut spans, line.get(start..end)?);
            self.scopes.apply(&change).ok()?;
            start = end;
        }
        self.append(&mut spans, line.get(start..)?);
        (self.scopes.len() <= MAX_DEPTH).then_some(spans)
    }

    fn append(&self, spans: &mut Line, text: &str) {
        if text.is_empty() {
            return;
        }
        let role = match self.role() {
            // Grammars count operators as keywords, and colouring them all is noise.
            "keyword" if !text.contains(char::is_alphabetic) => "",
            role => role,
        };
        match spans.last_mut().filter(|last| last.style.as_deref().unwrap_or("") == role) {
            Some(last) => last.text += text,
            None => spans.push(span(text, role)),
        }
    }

    /// That of the innermost scope that has one.
    fn role(&self) -> &'static str {
        let entry_of = |scope: &Scope| ROLES.iter().find(|(start, _)| start.is_prefix_of(*scope));
        self.scopes.as_slice().iter().rev().find_map(entry_of).map_or("", |(_, role)| role)
    }
}

/// One line by itself.
pub fn code(line: &str, language: &str) -> Line {
    Highlighter::new(language).line(line)
}

/// One line of a diff by itself, as it is written.
pub fn diff(line: &str, language: &str) -> Line {
    match line.split_at_checked(1) {
        _ if ["@@", "--- ", "+++ ", "\\"].iter().any(|start| line.starts_with(start)) => {
            vec![span(line, "muted")]
        }
        Some(("+", _)) => vec![span(line, "added")],
        Some(("-", _)) => vec![span(line, "removed")],
        _ => code(line, language),
    }
}
