//! The parts of a repository that git executes or obeys, and those that it must be able to write.

use std::path::{Path, PathBuf};

use crate::files::resolve;

const SETTINGS: [&str; 4] = ["config", "config.worktree", "commondir", "gitdir"];

/// A path that one of git's one-line files points to.
fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let small = file.metadata().is_ok_and(|it| it.is_file() && it.len() < 8192);
    let text = small.then(|| std::fs::read_to_string(file).ok())??;
    resolve(&file.parent()?.join(text.strip_prefix(prefix)?.trim())).ok()
}

/// The repository's folder, where `workspace` is a linked worktree of one elsewhere.
pub fn common_folder(workspace: &Path) -> Option<PathBuf> {
    let link = workspace.join(".git");
    let own = pointer(&link, "gitdir:")?;
    let common = pointer(&own.join("commondir"), "")?;
    // Anyone can write a .git file, so the repository has to point back.
    let agreed =
        pointer(&own.join("gitdir"), "")? == link && own.parent()? == common.join("worktrees");
    agreed.then_some(common)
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

/// The hooks and settings of the workspace's repository, its worktrees and its submodules.
pub fn control_files(workspace: &Path, common: Option<&Path>) -> Vec<PathBuf> {
    let own = workspace.join(".git");
    let mut found: Vec<PathBuf> = own.is_file().then(|| own.clone()).into_iter().collect();
    let mut folders: Vec<PathBuf> =
        common.map(Path::to_owned).or(own.is_dir().then_some(own)).into_iter().collect();
    while let Some(folder) = folders.pop() {
        found.extend(SETTINGS.iter().chain(&["hooks"]).map(|name| folder.join(name)));
        let inner = ["worktrees", "modules"]
            .into_iter()
            .filter_map(|name| folder.join(name).read_dir().ok());
        folders.extend(
            inner
                .flatten()
                .flatten()
                .filter(|it| it.file_type().is_ok_and(|it| it.is_dir()))
                .map(|it| it.path()),
        );
    }
    found
}
