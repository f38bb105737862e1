//! The one walk behind searches and snapshots, so that they agree on what is ignored.

use std::{
    collections::HashSet,
    ffi::OsString,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use ignore::{WalkBuilder, WalkState};

use super::{link_safe::resolve, paths::is_within, repository::Repository};

pub struct Tree<'a> {
    pub root: &'a Path,
    pub workspace: &'a Path,
    /// Left out with all that is below them, as `.git` always is.
    pub hidden: &'a [PathBuf],
    pub with_ignored: bool,
}

/// Ignore files above `top` do not count.
fn builder(top: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(top);
    builder.hidden(false).parents(false).require_git(top.join(".git").exists());
    builder
}

/// Walks only the folders on the way.
fn reaches(top: &Path, path: &Path) -> bool {
    let target = path.to_owned();
    let mut builder = builder(top);
    builder
        .filter_entry(move |entry| entry.file_name() != ".git" && target.starts_with(entry.path()));
    builder.build().flatten().any(|entry| entry.path() == path)
}

impl Tree<'_> {
    /// The folder from which ignore files count. A root that is itself ignored was asked for by name, so
    /// the rules that ignore it do not.
    fn top<'a>(&'a self, repository: Option<&'a Repository>) -> &'a Path {
        let repository = repository.map(|it| it.root.as_path());
        let workspace = Some(self.workspace)
            .filter(|workspace| repository.is_none_or(|root| workspace.starts_with(root)));
        [repository, workspace]
            .into_iter()
            .flatten()
            .find(|top| self.root.starts_with(top) && reaches(top, self.root))
            .unwrap_or(self.root)
    }

    /// Whether the walk would come to this path.
    pub fn includes(&self, path: &Path) -> bool {
        let repository = Repository::around(self.root);
        reaches(self.top(repository.as_ref()), path)
            || repository.is_some_and(|it| it.tracked().iter().any(|tracked| tracked == path))
    }

    /// Calls a visitor of `make`, one for each thread, with each path and whether it is a folder.
    pub fn walk<V: FnMut(&Path, bool) -> WalkState + Send>(&self, make: impl Fn() -> V) {
        let repository = Repository::around(self.root).filter(|_| !self.with_ignored);
        let mut builder =
            builder(if self.with_ignored { self.root } else { self.top(repository.as_ref()) });
        if self.with_ignored {
            builder.standard_filters(false);
        }
        let root = self.root.to_owned();
        let hidden = self.hidden.to_vec();
        builder.filter_entry(move |entry| {
            let path = entry.path();
            entry.file_name() != ".git"
                && (path.starts_with(&root) || root.starts_with(path))
                && !hidden.iter().any(|it| is_within(path, it))
        });

        let tracked = repository.iter().flat_map(Repository::tracked);
        let unseen: Mutex<HashSet<OsString>> = Mutex::new(tracked.map(OsString::from).collect());
        let lock = || unseen.lock().unwrap_or_else(PoisonError::into_inner);
        builder.build_parallel().run(|| {
            let mut visit = make();
            Box::new(move |entry| {
                let Some(entry) = entry.ok().filter(|it| it.path().starts_with(self.root)) else {
                    return WalkState::Continue;
                };
                lock().remove(entry.path().as_os_str());
                let state = visit(entry.path(), entry.file_type().is_some_and(|it| it.is_dir()));
                if state == WalkState::Quit {
                    lock().clear();
                }
                state
            })
        });

        // Tracked files count even if a pattern names them.
        let mut visit = make();
        for path in lock().iter().map(Path::new).filter(|path| self.has_file(path)) {
            if visit(path, false) == WalkState::Quit {
                break;
            }
        }
    }

    fn has_file(&self, path: &Path) -> bool {
        path.starts_with(self.root)
            && !self.hidden.iter().any(|it| is_within(path, it))
            && path.parent().is_some_and(|folder| resolve(folder).is_ok_and(|real| real == folder))
            && path.symlink_metadata().is_ok_and(|it| !it.is_dir())
    }
}
