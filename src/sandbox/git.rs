//! The parts of a repository that git executes or obeys, and those that it must be able to write.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{
    Places,
    git_config::{self, Line},
    git_draft::read_config,
};
use crate::files::resolve;

const SETTINGS: [&str; 4] = ["config", "config.worktree", "commondir", "gitdir"];
/// The folder in which Wrench keeps its own worktrees.
const WORKTREE_HOLDER: &str = ".wrench-worktrees";

/// A path that one of git's one-line files points to.
fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let small = file.metadata().is_ok_and(|it| it.is_file() && it.len() < 8192);
    let text = small.then(|| std::fs::read_to_string(file).ok())??;
    resolve(&file.parent()?.join(text.strip_prefix(prefix)?.trim())).ok()
}

/// The repository's folder, where that is not the workspace's own `.git`: the workspace is a subfolder of a checkout,
/// a linked worktree or a submodule.
pub fn common_folder(places: &Places) -> Option<PathBuf> {
    let checkout = checkout_of(&places.workspace)?;
    let link = checkout.join(".git");
    let metadata = link.symlink_metadata().ok()?;
    if checkout != places.workspace {
        // A repository of dotfiles holds every project, and is the repository of none.
        let is_foreign = metadata.uid() != rustix::process::geteuid().as_raw();
        if is_foreign || places.home.starts_with(checkout) {
            return None;
        }
        if metadata.is_dir() {
            return link.join("HEAD").is_file().then_some(link);
        }
    }
    // Anyone can write a .git file, so the repository has to point back.
    let own = pointer(&link, "gitdir:")?;
    let Some(common) = pointer(&own.join("commondir"), "") else {
        let config = read_config(&own.join("config"))?;
        let names_checkout = |line| named_checkout(line, &own).as_deref() == Some(checkout);
        let agreed = git_config::lines(&config).iter().any(names_checkout);
        return (agreed && !checkout.starts_with(&own)).then_some(own);
    };
    let agreed =
        pointer(&own.join("gitdir"), "")? == link && own.parent()? == common.join("worktrees");
    agreed.then_some(common)
}

fn named_checkout(line: &Line<'_>, folder: &Path) -> Option<PathBuf> {
    let is_plain = !line.value().contains(['"', '\\', '#', ';']);
    (line.key() == "core.worktree" && is_plain).then(|| resolve(&folder.join(line.value())).ok())?
}

/// Whether a line of the config in `folder` names a checkout whose `.git` leads back there.
pub fn is_own_checkout(line: &Line<'_>, folder: &Path) -> bool {
    let back = named_checkout(line, folder).and_then(|it| pointer(&it.join(".git"), "gitdir:"));
    back.as_deref() == Some(folder)
}

/// Whether a file is a hook or setting of any repository.
pub fn is_control_file(path: &Path) -> bool {
    let mut names = path.iter().skip_while(|name| !name.eq_ignore_ascii_case(".git"));
    let inside: Vec<_> = match names.next() {
        Some(_) => names.map(|name| name.to_ascii_lowercase()).collect(),
        None => return false,
    };
    inside.last().is_none_or(|last| SETTINGS.iter().any(|name| last == name))
        || inside.iter().any(|name| name == "hooks")
}

/// The hooks and settings in one git folder, whether they exist or not.
pub fn controls(folder: &Path) -> impl Iterator<Item = PathBuf> {
    SETTINGS.iter().chain(&["hooks"]).map(|name| folder.join(name))
}

/// The hooks and settings of the workspace's repository, its worktrees and its submodules.
pub fn control_files(places: &Places, common: Option<&Path>) -> Vec<PathBuf> {
    let own = places.workspace.join(".git");
    let mut found: Vec<PathBuf> = own.is_file().then_some(own).into_iter().collect();
    for folder in repository_folders(places, common) {
        // Wrench may be making this one now. Its `commondir` would be taken for the command's, and set aside.
        let common = folder.join("commondir");
        let is_unfinished = !common.exists() && held_checkout(&folder, places).is_some();
        found.extend(controls(&folder).filter(|it| !is_unfinished || *it != common));
    }
    found
}

/// Git's records of those of Wrench's own worktrees that have been deleted.
pub fn stale_records(places: &Places, common: Option<&Path>) -> Vec<PathBuf> {
    let is_gone = |checkout: PathBuf| checkout.try_exists().is_ok_and(|exists| !exists);
    let mut folders = repository_folders(places, common);
    folders.retain(|folder| held_checkout(folder, places).is_some_and(is_gone));
    folders
}

fn repository_folders(places: &Places, common: Option<&Path>) -> Vec<PathBuf> {
    let own = places.workspace.join(".git");
    let folder = common.map(Path::to_owned).or(own.is_dir().then_some(own));
    folder.map(with_inner_folders).unwrap_or_default()
}

/// The checkout that a worktree's record names, if that is one of Wrench's in this project.
fn held_checkout(record: &Path, places: &Places) -> Option<PathBuf> {
    let link = pointer(&record.join("gitdir"), "")?;
    let checkout = link.parent()?;
    let is_record = record.parent()?.ends_with("worktrees");
    (is_record && is_held(checkout) && checkout.starts_with(places.project()))
        .then(|| checkout.to_owned())
}

fn is_held(checkout: &Path) -> bool {
    checkout.parent().is_some_and(|it| it.ends_with(WORKTREE_HOLDER))
}

/// Whether `folder` is to one of Wrench's worktrees what `original` is to its own checkout.
pub fn is_counterpart(folder: &Path, original: &Path) -> bool {
    let (Some(worktree), Some(checkout)) = (checkout_of(folder), checkout_of(original)) else {
        return false;
    };
    is_held(worktree) && folder.strip_prefix(worktree) == original.strip_prefix(checkout)
}

fn checkout_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|it| it.join(".git").exists())
}

/// Every git folder that git would obey, given a `.git` or a bare repository.
pub fn folders_of(repository: &Path) -> Vec<PathBuf> {
    let own = pointer(repository, "gitdir:").or_else(|| resolve(repository).ok());
    let mut folders = own.map(with_inner_folders).unwrap_or_default();
    let common: Vec<_> = folders.iter().flat_map(|it| pointer(&it.join("commondir"), "")).collect();
    folders.extend(common);
    // A pointer may lead to any folder, whose `config` and `hooks` are then no business of Wrench's.
    let signs = ["HEAD", "objects", "commondir"];
    folders.retain(|folder| signs.iter().any(|name| folder.join(name).exists()));
    folders
}

/// A git folder, and those of its worktrees and submodules.
fn with_inner_folders(folder: PathBuf) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut waiting = vec![folder];
    while let Some(folder) = waiting.pop() {
        let mut groups = vec![folder.join("worktrees"), folder.join("modules")];
        groups.retain(|group| !group.is_symlink());
        while let Some(group) = groups.pop() {
            for entry in group.read_dir().into_iter().flatten().flatten() {
                let path = entry.path();
                if !entry.file_type().is_ok_and(|it| it.is_dir()) {
                    continue;
                }
                // The submodule `libs/a` is kept in `modules/libs/a`.
                let signs = ["HEAD", "config", "gitdir", "commondir"];
                if signs.iter().any(|name| path.join(name).is_file()) {
                    waiting.push(path);
                } else {
                    groups.push(path);
                }
            }
        }
        found.push(folder);
    }
    found
}
