//! Keeps git from starting a checkout that the sandbox would stop halfway. `git_guard.sh` does the work.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use super::{Sandbox, confine::Plan, git};
use crate::files::state;

const SCRIPT: &str = include_str!("git_guard.sh");
/// They have to fit in one environment variable.
const MAX_LOCKED: usize = 200;

/// Puts the script on the command's PATH, unless no checkout can have a file that the plan locks.
/// `sealed` is from the command's `Confinement`.
pub fn add(
    sandbox: &Sandbox,
    plan: &Plan,
    sealed: &[PathBuf],
    variables: &mut BTreeMap<OsString, OsString>,
) {
    let workspace = &sandbox.places.workspace;
    let may_be_tracked = |path: &&PathBuf| {
        plan.writable.iter().any(|root| path.starts_with(root)) && !git::is_control_file(path)
    };
    let guarded = plan.protected.iter().chain(&plan.hidden);
    let locked: Vec<&PathBuf> = guarded.filter(may_be_tracked).take(MAX_LOCKED).collect();
    let is_subfolder = sandbox.repository.is_some() && !workspace.join(".git").exists();
    if locked.is_empty() && !is_subfolder || sandbox.locate("git").is_err() {
        return;
    }
    let matters = |folder: &&PathBuf| {
        folder.starts_with(workspace) && !locked.iter().any(|place| folder.starts_with(place))
    };
    let sealed = lines(sealed.iter().filter(matters).take(MAX_LOCKED));
    // Commands cannot write there, even those that `--yes` lets out.
    let folder = sandbox.places.wrench_home.join("caches/bin");
    let Some(path) = variables.get(&OsString::from("PATH")) else { return };
    let folders = [folder.clone()].into_iter().chain(std::env::split_paths(path));
    let Ok(path) = std::env::join_paths(folders) else { return };
    if install(&folder.join("git")).is_some() {
        variables.insert("PATH".into(), path);
        variables.insert("WRENCH_LOCKED".into(), lines(locked));
        variables.insert("WRENCH_SEALED".into(), sealed);
        variables.insert("WRENCH_WRITABLE".into(), lines(&plan.writable));
    }
}

fn install(file: &Path) -> Option<()> {
    let is_current = fs::read(file).is_ok_and(|found| found == SCRIPT.as_bytes());
    if is_current && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok() {
        return Some(());
    }
    state::write(file, SCRIPT.as_bytes()).ok()?;
    fs::set_permissions(file, Permissions::from_mode(0o700)).ok()
}

fn lines<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> OsString {
    let paths: Vec<_> = paths.into_iter().map(|path| path.as_os_str()).collect();
    paths.join("\n".as_ref())
}
