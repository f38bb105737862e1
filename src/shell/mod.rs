//! Lists what a line of bash would run and write, using tree-sitter's grammar.

#[cfg(test)]
mod fuzz;
mod misread;
mod nodes;

use misread::is_misread;
use nodes::{children, text};
use serde::Serialize;
use tree_sitter::{Node, Parser};

const MAX_LINE: usize = 200_000;

#[derive(Default, Serialize)]
pub struct Line {
    pub commands: Vec<Simple>,
    pub writes: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Simple {
    pub words: Vec<String>,
    pub dynamic: bool,
    pub assignments: Vec<String>,
}

pub fn parse(source: &str) -> Option<Line> {
    // Bash joins continued lines before it splits words; the grammar would split a word there.
    let splits_word = |(at, _): (usize, &str)| {
        let is_blank =
            |index: usize| source.as_bytes().get(index).is_none_or(u8::is_ascii_whitespace);
        !is_blank(at.wrapping_sub(1)) && !is_blank(at + 2)
    };
    if source.len() > MAX_LINE || source.contains(['\0', '\r']) {
        return None;
    }
    if source.match_indices("\\\n").any(splits_word) {
        let is_plain = !["'", "#", "<<", "\\\\"].iter().any(|sign| source.contains(sign));
        return parse(&is_plain.then(|| source.replace("\\\n", ""))?);
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let tree = parser.parse(source, None).filter(|tree| !tree.root_node().has_error())?;
    let mut line = Line::default();
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        if is_misread(node, source) {
            return None;
        }
        visit(node, source, &mut line);
        pending.extend(children(node).into_iter().rev());
    }
    Some(line)
}

fn visit(node: Node<'_>, source: &str, line: &mut Line) {
    let raw = text(node, source);
    match node.kind() {
        "command" | "declaration_command" | "unset_command" => {
            line.commands.push(simple(node, source))
        }
        "test_command" => line.commands.push(Simple {
            words: vec!["test".into()],
            dynamic: raw.contains('$'),
            ..Simple::default()
        }),
        // On its own, an assignment such as PATH=. changes what later commands mean.
        "variable_assignment" if node.parent().is_none_or(|it| !it.kind().ends_with("command")) => {
            line.commands.push(Simple { assignments: vec![raw.to_owned()], ..Simple::default() });
        }
        "file_redirect" => line.writes.extend(target(node, source)),
        _ => {}
    }
}

fn destinations(redirect: Node<'_>) -> Vec<Node<'_>> {
    redirect.children_by_field_name("destination", &mut redirect.walk()).collect()
}

fn target(redirect: Node<'_>, source: &str) -> Option<String> {
    let operator = children(redirect).into_iter().find(|part| !part.is_named())?.kind();
    let target = word(*destinations(redirect).first()?, source, &mut false);
    let is_descriptor = operator.ends_with('&') && (target == "-" || target.parse::<u32>().is_ok());
    (operator.contains('>') && !is_descriptor).then_some(target)
}

fn simple(command: Node<'_>, source: &str) -> Simple {
    let mut simple = Simple::default();
    let mut parts = children(command);
    // In `git >out push`, the grammar files `push` under the redirection of the enclosing statement.
    let mut outer = command.parent();
    while let Some(node) = outer.filter(|it| {
        ["list", "pipeline", "negated_command"].contains(&it.kind())
            && it.end_byte() == command.end_byte()
    }) {
        outer = node.parent();
    }
    let redirects =
        outer.filter(|it| it.kind() == "redirected_statement").map(children).unwrap_or_default();
    parts.extend(redirects.into_iter().filter(|it| it.kind().ends_with("_redirect")));
    for part in parts {
        let words = match part.kind() {
            "variable_assignment" if command.kind() == "command" => {
                simple.assignments.push(text(part, source).to_owned());
                continue;
            }
            "file_redirect" => destinations(part).into_iter().skip(1).collect(),
            "heredoc_redirect" => {
                part.children_by_field_name("argument", &mut part.walk()).collect()
            }
            "herestring_redirect" | "comment" => continue,
            _ => vec![part],
        };
        for node in words {
            simple.words.push(word(node, source, &mut simple.dynamic));
        }
    }
    simple
}

/// A word with its quoting removed. What only the running shell can know is left as written.
fn word(node: Node<'_>, source: &str, dynamic: &mut bool) -> String {
    let raw = text(node, source);
    let inner =
        |quote| raw.strip_prefix(quote).and_then(|it| it.strip_suffix(quote)).unwrap_or(raw);
    match node.kind() {
        "command_name" | "concatenation" => {
            children(node).into_iter().map(|it| word(it, source, dynamic)).collect()
        }
        "raw_string" => inner('\'').to_owned(),
        "string" => {
            *dynamic |=
                children(node).iter().any(|it| it.is_named() && it.kind() != "string_content");
            unescape(inner('"'), |next| "$`\"\\\n".contains(next))
        }
        "word" | "number" | "variable_name" => {
            *dynamic |= raw.contains(['*', '?', '[', '{', '$']);
            unescape(raw, |_| true)
        }
        _ => {
            *dynamic |= node.is_named() || raw == "$";
            raw.to_owned()
        }
    }
}

fn unescape(raw: &str, escapable: impl Fn(char) -> bool) -> String {
    let mut plain = String::new();
    let mut characters = raw.chars().peekable();
    while let Some(character) = characters.next() {
        match characters.next_if(|next| character == '\\' && escapable(*next)) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(character)),
        }
    }
    plain
}

pub fn quote(word: &str) -> String {
    let is_plain = !word.is_empty()
        && word.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-./:@+,".contains(&it));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
