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

/// A path that one of git's one-line files points to.
fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let small = file.metadata().is_ok_and(|it| it.is_file() && it.len() < 8192);
    let text = small.then(|| std::fs::read_to_string(file).ok())??;
    resolve(&file.parent()?.join(text.strip_prefix(prefix)?.trim())).ok()
}

/// The repository's folder, where that is not the workspace's own `.git`: the workspace is a subfolder of a checkout,
/// a linked worktree or a submodule.
pub fn common_folder(places: &Places) -> Option<PathBuf> {
    let checkout = places.workspace.ancestors().find(|it| it.join(".git").exists())?;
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
    let mut found: Vec<PathBuf> = own.is_file().then(|| own.clone()).into_iter().collect();
    if let Some(folder) = common.map(Path::to_owned).or(own.is_dir().then_some(own)) {
        let mut folders = with_inner_folders(folder.clone());
        let worktrees = folder.join("worktrees");
        folders.retain(|it| it.parent() != Some(&worktrees) || !is_unused(it, places.project()));
        found.extend(folders.iter().flat_map(|it| controls(it)));
    }
    found
}

/// Whether a worktree's git folder is still being made, or its checkout was in the project and is gone.
/// Git obeys nothing there, and has to be able to finish or remove it.
fn is_unused(folder: &Path, project: &Path) -> bool {
    let is_gone = |link: PathBuf| {
        link.starts_with(project)
            && link.parent().is_some_and(|it| it.try_exists().is_ok_and(|is| !is))
    };
    folder.join("commondir").try_exists().is_ok_and(|is| !is)
        || pointer(&folder.join("gitdir"), "").is_some_and(is_gone)
}

/// Every git folder that git would obey, given a `.git` or a bare repository.
pub fn folders_of(repository: &Path) -> Vec<PathBuf> {
    let own = pointer(repository, "gitdir:").or_else(|| resolve(repository).ok());
    let mut folders = own.map(with_inner_folders).unwrap_or_default();
    let common: Vec<_> = folders.iter().flat_map(|it| pointer(&it.join("commondir"), "")).collect();
    folders.extend(common);
    // A pointer may lead to any folder, whose `config` and `hooks` are then no business of Wrench's.
    folders.retain(|folder| ["HEAD", "objects"].iter().any(|name| folder.join(name).exists()));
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
                if ["HEAD", "config", "gitdir"].iter().any(|name| path.join(name).is_file()) {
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
