//! Guards the repositories of a workspace other than its own.
//!
//! One that has hooks or unsafe settings is made read-only in those parts. Any other is left open, so that a command
//! can clone, move and delete it, and whatever git would run from it is set aside when the command ends.

use std::{
    cell::RefCell,
    path::{Path, PathBuf},
    rc::Rc,
    time::SystemTime,
};

use super::{
    confine::Plan,
    git,
    git_config::{self, Line},
    git_draft::{Draft, read_config},
    git_search::{Search, change_time},
    overlays::TIME_GRAIN,
};
use crate::files::{DirEntryRef, is_within, resolve};

const CONFIGS: [&str; 2] = ["config", "config.worktree"];

/// What is to be checked when one command ends.
pub struct Review {
    search: Rc<RefCell<Search>>,
    workspace: PathBuf,
    /// Where the command can write.
    roots: Vec<PathBuf>,
    /// Git folders whose hooks and settings are read-only, or that the command is meant to change.
    exempt: Vec<PathBuf>,
    /// What is protected or secret. A command could pass one off as a git setting, to have Wrench move or quote it.
    untouchable: Vec<PathBuf>,
    /// A repository older than this may be the user's, though it was not found at the start.
    unseen_before: Option<SystemTime>,
    seen: Vec<PathBuf>,
    /// Git settings that did not exist, and so could not be made read-only.
    pub absent: Vec<PathBuf>,
    pub drafts: Vec<Draft>,
}

impl Review {
    /// Has the plan protect what the user has set up in the workspace's other repositories.
    ///
    /// `also_writable` are folders that the plan may yet gain.
    pub fn begin(
        search: Rc<RefCell<Search>>,
        workspace: &Path,
        plan: &mut Plan,
        also_writable: &[PathBuf],
    ) -> Self {
        let found = search.borrow_mut().run(workspace);
        let mut review = Self {
            search,
            workspace: workspace.to_owned(),
            roots: plan.writable.iter().chain([&plan.temp]).chain(also_writable).cloned().collect(),
            untouchable: [plan.protected.as_slice(), &plan.hidden].concat(),
            exempt: Vec::new(),
            unseen_before: (!found.is_complete).then(|| SystemTime::now() - TIME_GRAIN),
            seen: found.repositories,
            absent: Vec::new(),
            drafts: Vec::new(),
        };
        for folder in review.git_folders(&review.seen) {
            if plan.protected.iter().any(|place| folder.join("config").starts_with(place)) {
                review.exempt.push(folder);
            } else if is_set_up(&folder) {
                review.protect(folder, &mut plan.protected);
            }
        }
        review
    }

    fn protect(&mut self, folder: PathBuf, protected: &mut Vec<PathBuf>) {
        for path in git::controls(&folder) {
            match resolve(&path) {
                Ok(real) if real.exists() => protected.push(real),
                _ if path.is_symlink() => {}
                _ => self.absent.push(path),
            }
        }
        self.exempt.push(folder);
    }

    /// Undoes what the command may not do, and says what that was.
    pub fn finish(&self) -> Vec<String> {
        let mut notes: Vec<String> = self.drafts.iter().filter_map(Draft::apply).collect();
        notes.extend(refuse(&self.absent));

        let mut repositories = self.search.borrow_mut().run(&self.workspace).repositories;
        if let Some(start) = self.unseen_before {
            repositories.retain(|it| self.seen.contains(it) || change_time(it) >= Some(start));
        }
        for folder in self.git_folders(&repositories) {
            if !self.exempt.contains(&folder) {
                let mut hooks = hooks(&folder);
                hooks.retain(|path| self.may_touch(path));
                notes.extend(refuse(&hooks));
                let configs = CONFIGS.iter().map(|name| folder.join(name));
                notes.extend(
                    configs.filter(|it| self.may_touch(it)).filter_map(|it| clean_config(&it)),
                );
            }
        }
        notes
    }

    fn may_touch(&self, path: &Path) -> bool {
        !self.untouchable.iter().any(|place| is_within(path, place) || is_within(place, path))
    }

    /// Those of these repositories that the command can write.
    fn git_folders(&self, repositories: &[PathBuf]) -> Vec<PathBuf> {
        let mut folders: Vec<_> = repositories.iter().flat_map(|it| git::folders_of(it)).collect();
        folders.retain(|folder| self.roots.iter().any(|root| folder.starts_with(root)));
        folders.sort();
        folders.dedup();
        folders
    }
}

/// Sets aside those of these files that exist, and says so.
pub fn refuse(paths: &[PathBuf]) -> Option<String> {
    let refused = paths.iter().filter(|path| set_aside(path));
    let names: Vec<_> = refused.map(|path| path.display().to_string()).collect();
    let why = "since git would run or obey it";
    (!names.is_empty())
        .then(|| format!("The sandbox renamed protected {} to *.refused, {why}", names.join(", ")))
}

fn is_set_up(folder: &Path) -> bool {
    let is_unsafe = |name: &&str| {
        let path = folder.join(name);
        match read_config(&path) {
            Some(text) => !git_config::lines(&text).iter().all(|line| is_allowed(line, folder)),
            None => path.symlink_metadata().is_ok(),
        }
    };
    !hooks(folder).is_empty() || CONFIGS.iter().any(is_unsafe)
}

/// The hooks that git would run, or their whole folder if it cannot be judged.
fn hooks(folder: &Path) -> Vec<PathBuf> {
    let hooks = folder.join("hooks");
    let Ok(metadata) = hooks.symlink_metadata() else { return Vec::new() };
    match hooks.read_dir() {
        // No hook's name has a dot, as those of samples and of refused ones do.
        Ok(entries) if metadata.is_dir() => {
            entries.flatten().map(|it| it.path()).filter(|it| it.extension().is_none()).collect()
        }
        _ => vec![hooks],
    }
}

/// A submodule's config names its checkout, which is harmless if that names the submodule in turn.
fn is_allowed(line: &Line<'_>, folder: &Path) -> bool {
    line.is_harmless || git::is_own_checkout(line, folder)
}

fn clean_config(path: &Path) -> Option<String> {
    let folder = path.parent()?;
    let shown = path.display();
    let Some(text) = read_config(path) else {
        return set_aside(path).then(|| format!("The sandbox renamed {shown} to *.refused"));
    };
    let (kept, dropped): (Vec<_>, Vec<_>) =
        git_config::lines(&text).into_iter().partition(|line| is_allowed(line, folder));
    if dropped.is_empty() || !set_aside(path) {
        return None;
    }
    let kept: String = kept.iter().map(|line| line.text).collect();
    DirEntryRef::find(path).and_then(|entry| entry.create(kept.as_bytes(), 0o666, false)).ok();
    let keys: Vec<String> = dropped.iter().take(10).map(Line::key).collect();
    Some(format!(
        "The sandbox took protected {} out of {shown}, since such keys can make git run a program; \
         the whole is in *.refused",
        keys.join(", ")
    ))
}

/// Renames it to `NAME.refused`, whatever the command did to prevent that. False if there is nothing to rename.
fn set_aside(path: &Path) -> bool {
    let Ok(entry) = DirEntryRef::find(path) else { return false };
    if entry.stat().is_err() {
        return false;
    }
    let rename = |extension: &str| {
        let refused = path.with_added_extension(extension);
        let is_free = refused.symlink_metadata().is_err();
        is_free && DirEntryRef::find(&refused).and_then(|it| entry.rename(&it)).is_ok()
    };
    rename("refused") || {
        let folder = path.parent().unwrap_or(path);
        if let Ok(folder) = DirEntryRef::find(folder).and_then(|it| it.open_folder()) {
            rustix::fs::fchmod(folder, rustix::fs::Mode::RWXU).ok();
        }
        rename(&format!("{:08x}.refused", fastrand::u32(..)))
    }
}
