//! Where the grammar is known to read a line otherwise than bash, so that a command could go unseen.

use tree_sitter::Node;

use super::nodes::{children, text};

/// What starts a command inside a word.
const OPENINGS: [&str; 4] = ["`", "$(", "<(", ">("];
const DELIMITERS: [char; 10] = [' ', '\t', '\n', ';', '&', '|', '(', ')', '<', '>'];

pub(super) fn is_misread(node: Node<'_>, source: &str) -> bool {
    let raw = text(node, source);
    let before = source.get(..node.start_byte());
    let after = source.get(node.end_byte()..);
    let is_joined = after.is_some_and(|rest| !rest.is_empty() && !rest.starts_with(DELIMITERS));
    match node.kind() {
        "heredoc_body" => {
            let hides = raw.contains('`') || raw.matches("$(").count() > substitutions(node);
            hides && !is_quoted_heredoc(node, source)
        }
        "word" | "regex" | "extglob_pattern" => {
            OPENINGS.iter().any(|it| raw.contains(it)) || raw.starts_with(char::is_whitespace)
        }
        "command_substitution" if raw.starts_with('`') && raw.contains('\\') => true,
        "``" => true,
        "simple_expansion" => raw.trim_start().contains(char::is_whitespace),
        "comment" => {
            !before.is_some_and(|it| it.is_empty() || it.ends_with([' ', '\t', '\n', ';']))
        }
        "array" if is_joined => true,
        "variable_assignment" if !has_name(raw) => true,
        "string" => false,
        _ if is_keyword(node) => is_joined && !after.is_some_and(|rest| rest.starts_with('`')),
        _ => skips_text(node, source),
    }
}

fn substitutions(node: Node<'_>) -> usize {
    let is_one =
        |part: &Node<'_>| ["command_substitution", "arithmetic_expansion"].contains(&part.kind());
    children(node).iter().filter(|part| is_one(part)).count()
}

fn is_quoted_heredoc(body: Node<'_>, source: &str) -> bool {
    let parts = body.parent().map(children).unwrap_or_default();
    parts.iter().any(|part| {
        part.kind() == "heredoc_start" && text(*part, source).contains(['\'', '"', '\\'])
    })
}

fn has_name(assignment: &str) -> bool {
    let rest = assignment.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || it == '_');
    assignment.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
        && rest.starts_with(['=', '+', '['])
}

/// Bash takes these for keywords only where they stand alone.
fn is_keyword(node: Node<'_>) -> bool {
    let opens_or_closes = ["{", "}", "[", "]", "[[", "]]", "!"].contains(&node.kind());
    let holders = ["compound_statement", "test_command", "negated_command"];
    !node.is_named()
        && (node.kind().bytes().all(|it| it.is_ascii_lowercase())
            || opens_or_closes && node.parent().is_some_and(|it| holders.contains(&it.kind())))
}

/// Whether anything lies between a node's parts but blanks, or nothing lies between two words of a command.
fn skips_text(node: Node<'_>, source: &str) -> bool {
    let parts = children(node);
    let whole = if node.parent().is_none() { 0..source.len() } else { node.byte_range() };
    if parts.is_empty() && node.parent().is_some() {
        return false;
    }
    let is_command = node.kind().ends_with("command") && node.kind() != "test_command"
        || node.kind() == "file_redirect";
    let is_word = |at: usize| {
        parts.get(at).is_some_and(|it| it.is_named() && !it.kind().ends_with("_redirect"))
    };
    let ends = [whole.start].into_iter().chain(parts.iter().map(Node::end_byte));
    let starts = parts.iter().map(Node::start_byte).chain([whole.end]);
    ends.zip(starts).enumerate().any(|(at, (end, start))| {
        let gap = source.get(end..start).unwrap_or_default().replace("\\\n", "");
        let blanks: &[char] = if is_command { &[' ', '\t'] } else { &[' ', '\t', '\n'] };
        !gap.trim_matches(blanks).is_empty()
            || is_command && gap.is_empty() && at > 0 && is_word(at - 1) && is_word(at)
    })
}
