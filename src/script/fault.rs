//! Turns what Lua raised into an error with a file, a line and, for habits from Lua 5.4, a hint.

use std::sync::LazyLock;

use regex::Regex;

use super::Source;
use crate::kernel::{Error, Kind, text};

const MAX_MESSAGE: usize = 16 << 10;

/// What the message says, what the line at fault holds, and the hint.
const HINTS: [(&str, &str, &str); 18] = [
    ("", r"\bgoto\s+\w|::\w+::", "Luau has no goto; use `continue`, `break` or a function"),
    (
        "",
        r"<\s*(const|close)\s*>",
        "Luau has no <const> or <close>; use a plain `local`, and ctx.effect for clean-up",
    ),
    ("^(Expected|Unexpected|Incomplete)", r"!=", "write `~=` for not equal"),
    ("^(Expected|Unexpected|Incomplete)", r"&&|\|\|", "write `and` and `or`"),
    (
        "^(Expected|Unexpected|Incomplete)",
        r"<<|>>|[&|]|~[^=]",
        "Luau has no bit operators; use bit32.band, bor, bxor, bnot, lshift and rshift",
    ),
    (
        "nil",
        r"\bio\.",
        "there is no `io`; inject \"fs\" and use ctx.fs.read and ctx.fs.write, or inject \"exec\"",
    ),
    (
        "nil",
        r"\bos\.getenv",
        "inject \"env\", declare env = { \"NAME\" } in permissions, and use ctx.env.get",
    ),
    (
        "nil",
        r"\bos\.(execute|exit)",
        "inject \"exec\", declare exec = { \"program\" } in permissions, and use ctx.exec.run",
    ),
    (
        "nil",
        r"\bos\.(remove|rename|tmpname)",
        "inject \"fs\" and use ctx.fs.remove and ctx.fs.rename; ctx.paths.data is yours to write",
    ),
    (
        "nil",
        r"\b(load|loadstring|loadfile|dofile)\s*\(",
        "there is no `load`; use require(\"./name\"), or ctx.eval(source)",
    ),
    (
        "nil",
        r"\bmath\.(type|tointeger|maxinteger|mininteger)",
        "all numbers are doubles; test for a whole one with `x % 1 == 0`",
    ),
    ("nil", r"(^|[^.\w])(json|cjson)\.", "add at the top:  local json = require(\"@wrench/json\")"),
    (
        "nil",
        r"\b(package|getfenv|setfenv|_ENV)\b",
        "there are no environments or `package`; use locals and require",
    ),
    (
        "to 'format'",
        "",
        "`%s` takes only strings and numbers; use `%*`, tostring(x), or a string in backticks",
    ),
    (
        "readonly table",
        r"\b(_G|string|table|math|os)[.\[]\S*\s*=|function\s+(string|table|math)\.",
        "built-in tables are read-only; use a local",
    ),
    (
        "readonly table",
        "",
        "payloads and host objects are frozen; return the keys to change, or use table.clone",
    ),
    (
        "yield across",
        "",
        "a call that waits cannot be made from a sort comparator, gsub callback, iterator or metamethod",
    ),
    ("Double braces", "", "in backticks, write a brace as \\{"),
];

static PLACE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?s)^([^\n:]{1,250}):(\d+): (.*)").ok());

/// `frame` is the innermost place in the plugin's own code.
pub(super) fn explain(
    source: &Source,
    raised: &str,
    frame: Option<(String, usize)>,
    is_plain: bool,
) -> Error {
    let raised = text::head(raised, MAX_MESSAGE);
    let mut message = raised;
    let mut written = None;
    // Each rethrow adds a place in front; the last one is where it began.
    while let Some((_, [file, line, rest])) =
        PLACE.as_ref().and_then(|place| place.captures(message)).map(|it| it.extract())
        && (file == "prelude" || file.contains(".lua") && !file.contains(": "))
    {
        written = if file == "prelude" {
            frame.clone()
        } else {
            line.parse().ok().map(|line| (file.to_owned(), line))
        };
        message = rest;
    }
    let mut error = parse(message);
    let is_placed = PLACE
        .as_ref()
        .and_then(|place| place.captures(&error.message))
        .is_some_and(|it| it[1].contains(".lua"));
    let place = match error.kind {
        Kind::Raised => written,
        _ if is_placed => None,
        _ => written.or(frame).filter(|_| !is_plain),
    };
    if let Some((file, line)) = place {
        if error.kind == Kind::Raised && !error.message.contains("\n  hint: ") {
            let hint = hint(source, &error.message, &file, line);
            error.message.extend(hint.map(|hint| format!("\n  hint: {hint}")));
        }
        error.place = Some(format!("{file}:{line}"));
    }
    error
}

/// Lua raises strings, so this is where an error's kind is read back from its prefix.
fn parse(text: &str) -> Error {
    let placed = || {
        let (place, rest) = text.split_once(": ")?;
        let is_place = place.contains(".lua") && !place.contains(' ');
        Some(Error::from_prefixed(rest).filter(|_| is_place)?.at(place))
    };
    Error::from_prefixed(text).or_else(placed).unwrap_or_else(|| Error::new(Kind::Raised, text))
}

fn hint(source: &Source, message: &str, file: &str, line: usize) -> Option<&'static str> {
    let bytes = source.read(file).ok().flatten().unwrap_or_default();
    let code = text::decode(&bytes).unwrap_or_default();
    let code = code.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let matches = |pattern: &str, text: &str| Regex::new(pattern).is_ok_and(|it| it.is_match(text));
    HINTS
        .iter()
        .find(|(said, written, _)| matches(said, message) && matches(written, code))
        .map(|(.., hint)| *hint)
}
