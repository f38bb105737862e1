//! `fs.glob` and `fs.grep`: walks of a tree, on other threads.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    rc::Rc,
    sync::{Mutex, PoisonError},
};

use globset::GlobSet;
use grep_searcher::{BinaryDetection, SearcherBuilder};
use ignore::WalkState;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{Ctx, Many, arguments::PathArgument, matching_lines::MatchingLines};
use crate::kernel::off_thread;
use crate::{
    files::{self, DirEntryRef, Tree},
    kernel::{Result, Value, error, object},
    sandbox::SecretPatterns,
};

const MAX_LIMIT: usize = 100_000;
const MAX_CONTEXT: usize = 100;
const MAX_SKIPPED: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Options {
    path: Option<String>,
    glob: Option<String>,
    limit: Option<usize>,
    ignore_case: bool,
    ignored: bool,
    folders: bool,
    context: usize,
    first_only: bool,
}

struct Walk {
    root: PathBuf,
    workspace: PathBuf,
    hidden: Vec<PathBuf>,
    /// Each with whether it is for whole paths, rather than file names.
    globs: Vec<(GlobSet, bool)>,
    ignored: bool,
    /// Whether it finds folders in place of files.
    folders: bool,
    limit: usize,
    secrets: SecretPatterns,
}

/// The first findings in order of path, so that a cut list is the same each time.
struct Found<T> {
    items: BTreeMap<(PathBuf, u64), T>,
    more: bool,
}

impl Walk {
    fn new(ctx: &Ctx, options: &Options, pattern: Option<&str>) -> Result<Self> {
        let root = ctx.readable(options.path.as_deref().unwrap_or("."))?;
        DirEntryRef::find(&root)?.stat()?;
        let compile = |pattern: &str| {
            let pattern = pattern.strip_prefix("./").unwrap_or(pattern);
            Ok((files::glob(pattern, true)?, pattern.contains('/')))
        };
        Ok(Self {
            workspace: ctx.sandbox().places.workspace.clone(),
            hidden: ctx.sandbox().hidden_below(&ctx.actor(), &root)?,
            globs: pattern
                .into_iter()
                .chain(options.glob.as_deref())
                .map(compile)
                .collect::<Result<_>>()?,
            ignored: options.ignored,
            folders: options.folders && pattern.is_some(),
            limit: options.limit.unwrap_or(1000).min(MAX_LIMIT),
            secrets: ctx.sandbox().patterns_hidden_from(&ctx.actor()),
            root,
        })
    }

    fn admits(&self, path: &Path) -> bool {
        let matches = |(glob, whole): &(GlobSet, bool)| match whole {
            true => {
                [&self.root, &self.workspace]
                    .iter()
                    .any(|base| glob.is_match(path.strip_prefix(base).unwrap_or(path)))
                    || glob.is_match(path)
            }
            false => path.file_name().is_some_and(|name| glob.is_match(name)),
        };
        self.globs.iter().all(matches) && !self.secrets.matches(path)
    }

    /// Calls a visitor of `make`, one for each thread, on each file that could still make the list.
    fn run<T: Send, V: FnMut(&Path) -> Vec<(u64, T)> + Send>(
        &self,
        cancel: &CancellationToken,
        make: impl Fn() -> V,
    ) -> Found<T> {
        let tree = Tree {
            root: &self.root,
            workspace: &self.workspace,
            hidden: &self.hidden,
            with_ignored: self.ignored,
        };
        let found = Mutex::new(Found { items: BTreeMap::new(), more: false });
        let lock = || found.lock().unwrap_or_else(PoisonError::into_inner);
        tree.walk(|| {
            let mut visit = make();
            move |file: &Path, is_folder| {
                let is_root_folder = is_folder && file == self.root;
                if is_folder != self.folders || is_root_folder || !self.admits(file) {
                    return WalkState::Continue;
                }
                let path = file.strip_prefix(&self.workspace).unwrap_or(file);
                let is_late = |found: &Found<T>| {
                    found.more
                        && found
                            .items
                            .last_key_value()
                            .is_none_or(|((last, _), _)| path > last.as_path())
                };
                let items = if is_late(&lock()) { Vec::new() } else { visit(file) };
                if !items.is_empty() {
                    let mut found = lock();
                    found.items.extend(
                        items.into_iter().map(|(line, item)| ((path.to_owned(), line), item)),
                    );
                    while found.items.len() > self.limit {
                        found.items.pop_last();
                        found.more = true;
                    }
                }
                if cancel.is_cancelled() { WalkState::Quit } else { WalkState::Continue }
            }
        });
        found.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn ignored(ctx: &Rc<Ctx>, (PathArgument(path),): (PathArgument,)) -> Result<bool> {
    let path = ctx.readable(&path)?;
    let workspace = &ctx.sandbox().places.workspace;
    Ok(!Tree { root: workspace, workspace, hidden: &[], with_ignored: false }.includes(&path))
}

pub(super) async fn glob(
    ctx: Rc<Ctx>,
    (pattern, options): (String, Option<Options>),
) -> Result<Many> {
    let walk = Walk::new(&ctx, &options.unwrap_or_default(), Some(&pattern))?;
    let found = off_thread(move |cancel| Ok(walk.run(cancel, || |_: &Path| vec![(0, ())]))).await?;
    Ok(Many(vec![found.items.keys().map(|(path, _)| path.as_path()).collect(), found.more.into()]))
}

pub(super) async fn grep(
    ctx: Rc<Ctx>,
    (pattern, options): (String, Option<Options>),
) -> Result<Many> {
    let options = options.unwrap_or_default();
    let walk = Walk::new(&ctx, &options, None)?;
    let matcher = grep_regex::RegexMatcherBuilder::new()
        .case_insensitive(options.ignore_case)
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .build(&pattern);
    let matcher = matcher
        .map_err(|cause| error!(Invalid, "the pattern is not a regular expression: {cause}"))?;
    let search = move |cancel: &CancellationToken| {
        // One line beyond the limit shows that there are more.
        let limit = if options.first_only { 1 } else { walk.limit + 1 };
        let context = if options.first_only { 0 } else { options.context.min(MAX_CONTEXT) };
        let skipped = Mutex::new(BTreeMap::new());
        let skip = |path: &Path, reason: String| {
            let mut skipped = skipped.lock().unwrap_or_else(PoisonError::into_inner);
            skipped.insert(path.strip_prefix(&walk.workspace).unwrap_or(path).to_owned(), reason);
            if skipped.len() > MAX_SKIPPED {
                skipped.pop_last();
            }
        };
        let found = walk.run(cancel, || {
            let mut searcher = SearcherBuilder::new()
                .binary_detection(BinaryDetection::quit(0))
                .before_context(context)
                .after_context(context)
                .heap_limit(Some(64 << 20))
                .build();
            let matcher = matcher.clone();
            move |path: &Path| {
                let mut sink = MatchingLines { matcher: &matcher, limit, lines: Vec::new() };
                match files::open_plain(path) {
                    Ok(file) => {
                        if let Err(cause) = searcher.search_file(&matcher, &file, &mut sink) {
                            skip(path, skip_reason(&cause));
                        }
                    }
                    // Links are not followed, and only plain files are searched.
                    Err(_) if !path.symlink_metadata().is_ok_and(|it| it.is_file()) => {}
                    Err(_) => skip(path, "it cannot be opened".to_owned()),
                }
                sink.lines
            }
        });
        Ok((found, skipped.into_inner().unwrap_or_else(PoisonError::into_inner)))
    };
    let (found, skipped) = off_thread(search).await?;
    let skipped = skipped
        .into_iter()
        .map(|(path, reason)| object! { "path": path.as_path(), "reason": reason });
    let matches = found.items.into_iter().map(|((path, number), line)| {
        object! {
            "path": path.as_path(),
            "line": number,
            "text": line.text,
            "context": line.is_context.then_some(true),
        }
    });
    Ok(Many(vec![matches.collect::<Value>(), found.more.into(), skipped.collect()]))
}

/// The searcher's only error of its own is for a line that passes its heap limit.
fn skip_reason(cause: &std::io::Error) -> String {
    match cause.raw_os_error() {
        Some(_) => cause.to_string(),
        None => "it has a line of more than 64 MB".to_owned(),
    }
}
