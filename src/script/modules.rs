//! Finds the modules that a plugin may require after it has loaded, so that a broken one shows at once.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;

use super::{Root, Source};
use crate::kernel::{Kind, Result, text};

/// Comments and strings are matched only to be passed over. The last branch is a call whose first
/// argument is a plain string, if it has one.
const TOKEN: &str = r#"(?xs)
    (?:--)?\[\[.*?\]\] | (?:--)?\[=\[.*?\]=\] | (?:--)?\[==+\[.*?\]==+\] | --[^\n]*
    | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | `(?:\\.|[^`\\\n])*`
    | (?-u:\b)(?<function>require|on)(?-u:\b)
      (?:\s*\(?\s* ["'](?<argument>[^"'\\\n]*)["'] (?<joined>\s*\.\.)?)?
"#;

static TOKENS: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(TOKEN).ok());

/// A mention of `require` or `on` in a file's code.
pub struct Literal {
    pub line: usize,
    /// None where it is known only at run time.
    pub argument: Option<String>,
    /// Its line has a `pcall` before it.
    pub is_protected: bool,
}

/// Each mention of `function`, which is `require` or `on`, in that file.
pub fn literal_calls(source: &Source, file: &str, function: &str) -> Result<Vec<Literal>> {
    let bytes = source.read(file)?.unwrap_or_default();
    // What cannot be decoded is reported when the file is compiled.
    let text = text::decode(&bytes).unwrap_or_default();
    let breaks: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let mut literals = Vec::new();
    for token in TOKENS.iter().flat_map(|tokens| tokens.captures_iter(&text)) {
        let Some(name) = token.name("function").filter(|it| it.as_str() == function) else {
            continue;
        };
        let argument = token.name("argument").filter(|_| token.name("joined").is_none());
        let earlier_breaks = &breaks[..breaks.partition_point(|at| *at < name.start())];
        let line_so_far = text.get(earlier_breaks.last().map_or(0, |at| at + 1)..name.start());
        literals.push(Literal {
            line: earlier_breaks.len() + 1,
            is_protected: line_so_far.is_some_and(|it| text::tail(it, 200).contains("pcall")),
            argument: argument.map(|it| it.as_str().to_owned()),
        });
    }
    Ok(literals)
}

/// Calls `compile` on each module that the top level has not loaded, but that the code names.
///
/// One under `pcall` is passed over. A missing one may be optional too, so that is an error only if
/// `previous` had it. Where a
/// name is computed, any module of `previous` may be meant.
pub(super) fn check(
    source: &Source,
    previous: Option<&Source>,
    compile: impl Fn(&str) -> Result<()>,
) -> Result<()> {
    // These files cannot change after the build.
    if matches!(source.root, Root::Shipped(_)) {
        return Ok(());
    }
    let mut pending = source.modules();
    let mut known: BTreeSet<String> = pending.iter().cloned().collect();
    while let Some(file) = pending.pop() {
        for Literal { line, argument, is_protected } in literal_calls(source, &file, "require")? {
            let required = match argument {
                _ if is_protected => continue,
                Some(name) if !name.starts_with('.') => continue,
                Some(name) => resolve(source, previous, &name, &file)
                    .map_err(|error| error.at(format_args!("{file}:{line}")))?,
                None => surviving(source, previous),
            };
            for module in required.into_iter().filter(|it| known.insert(it.clone())) {
                compile(&module)?;
                if source.modules().contains(&module) {
                    pending.push(module);
                }
            }
        }
    }
    Ok(())
}

fn resolve(
    source: &Source,
    previous: Option<&Source>,
    name: &str,
    from: &str,
) -> Result<Vec<String>> {
    match source.find(name, from) {
        Ok(module) => Ok(vec![module]),
        Err(error) if error.kind == Kind::NotFound && had(previous, name, from) => Err(error),
        Err(_) => Ok(Vec::new()),
    }
}

fn had(previous: Option<&Source>, name: &str, from: &str) -> bool {
    previous.is_some_and(|previous| previous.find(name, from).is_ok())
}

fn surviving(source: &Source, previous: Option<&Source>) -> Vec<String> {
    let mut modules = previous.map(Source::modules).unwrap_or_default();
    modules.retain(|module| matches!(source.read(module), Ok(Some(_))));
    modules
}
