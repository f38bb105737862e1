//! The files that come with Wrench: `bundles/`, `examples/`, `lua/` and `web/`.

use std::{path::PathBuf, sync::LazyLock};

use super::{Root, embedded::FILES};

/// A checkout to read them from instead, so that shipped Lua can be worked on without a rebuild.
static CHECKOUT: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    std::env::var_os("WRENCH_SOURCE").and_then(|it| std::fs::canonicalize(it).ok())
});

/// A shipped folder, such as `bundles/base`.
pub fn root(folder: &str) -> Root {
    CHECKOUT.as_ref().map_or_else(
        || Root::Shipped(folder.to_owned()),
        |checkout| Root::Folder(checkout.join(folder)),
    )
}

pub fn text(path: &str) -> Option<String> {
    let (folder, name) = path.split_once('/')?;
    Some(String::from_utf8_lossy(&root(folder).read(name).ok()??).into_owned())
}

/// The paths of all files below a shipped folder, from there.
pub fn list(folder: &str) -> Vec<String> {
    let mut paths: Vec<String> = match root(folder) {
        Root::Folder(path) => {
            let files = ignore::Walk::new(&path).flatten().filter(|it| it.path().is_file());
            files
                .filter_map(|it| Some(it.path().strip_prefix(&path).ok()?.to_str()?.to_owned()))
                .collect()
        }
        _ => FILES
            .iter()
            .filter_map(|file| Some(file.path.strip_prefix(folder)?.strip_prefix('/')?.to_owned()))
            .collect(),
    };
    paths.sort();
    paths
}
