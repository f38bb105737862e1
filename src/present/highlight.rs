//! Colours code a line at a time. It knows what most languages share, so that no grammars are shipped.

use std::sync::LazyLock;

use regex::Regex;

use super::line::{Line, span};

const KEYWORDS: &str = "and as async await break case catch class const continue def default defer do done elif else \
    elseif end enum esac except export extends false False fi finally fn for from func function if impl import in \
    interface let local loop match mod mut new nil None not null or package pass private pub public raise \
    return self \
    static struct switch then this throw trait true True try type use var void while with yield";

static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let string = r#""(?:[^"\\]|\\.)*"|\B'(?:[^'\\]|\\.)*'\B|`[^`]*`"#;
    Regex::new(&[string, r"//|/\*|--|#", "[0-9][0-9a-zA-Z_.]*", "[a-zA-Z_][0-9a-zA-Z_]*"].join("|"))
        .ok()
});

/// None for prose, and for languages that are not known.
fn comment_signs(language: &str) -> Option<&'static [&'static str]> {
    Some(match language {
        "py" | "python" | "sh" | "bash" | "shell" | "zsh" | "toml" | "yaml" | "yml" | "rb"
        | "ruby" | "make" | "r" => &["#"],
        "lua" | "luau" | "sql" | "hs" | "haskell" => &["--"],
        "rs" | "rust" | "c" | "h" | "cc" | "cpp" | "cs" | "go" | "java" | "js" | "jsx"
        | "javascript" | "ts" | "tsx" | "typescript" | "json" | "kt" | "kotlin" | "swift"
        | "php" | "scala" | "zig" | "sol" | "css" => &["//", "/*"],
        _ => return None,
    })
}

pub fn code(line: &str, language: &str) -> Line {
    if matches!(language, "diff" | "patch") {
        return diff(line, "");
    }
    let (Some(signs), Some(token)) = (comment_signs(language), &*TOKEN) else {
        return vec![span(line, "")];
    };
    let mut spans = Line::new();
    let mut rest = line;
    while let Some(found) = token.find(rest) {
        let (before, from) = rest.split_at(found.start());
        let word = found.as_str();
        let style = match word.as_bytes()[0] {
            _ if signs.contains(&word) => {
                return [spans, vec![span(before, ""), span(from, "comment")]].concat();
            }
            b'"' | b'\'' | b'`' => "string",
            b'0'..=b'9' => "number",
            _ if KEYWORDS.split(' ').any(|keyword| keyword == word) => "keyword",
            _ => "",
        };
        spans.extend([span(before, ""), span(word, style)]);
        rest = from.split_at(word.len()).1;
    }
    spans.push(span(rest, ""));
    spans
}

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
