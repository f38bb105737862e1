//! `fs.fingerprint`: whether anything below some paths has changed, with no Lua value for each file.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    io::ErrorKind,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    rc::Rc,
};

use super::Ctx;
use crate::kernel::Result;
use crate::kernel::off_thread;

/// Some file systems keep times this coarsely, in seconds.
const SETTLING: i64 = 2;
const MAX_FILES: usize = 1_000_000;

pub(super) async fn fingerprint(ctx: Rc<Ctx>, (paths,): (Vec<String>,)) -> Result<Option<String>> {
    let mut roots = Vec::new();
    let mut hidden = Vec::new();
    for path in paths {
        let root = ctx.readable(&path)?;
        hidden.extend(ctx.sandbox().hidden_below(&ctx.actor(), &root)?);
        roots.push(root);
    }
    off_thread(move |_| Ok(of(roots, &hidden).map(|sum| format!("{sum:016x}")))).await
}

/// A sum, so that the order of a listing does not matter.
fn of(mut pending: Vec<PathBuf>, hidden: &[PathBuf]) -> Option<u64> {
    let settled = jiff::Timestamp::now().as_second() - SETTLING;
    let mut sum = 0_u64;
    let mut count = 0;
    let mut add = |path: &PathBuf, file: &std::fs::Metadata| {
        let mut hasher = DefaultHasher::new();
        (path.as_os_str(), file.ino(), file.len(), file.ctime(), file.ctime_nsec())
            .hash(&mut hasher);
        (sum, count) = (sum.wrapping_add(hasher.finish()), count + 1);
        (!file.is_symlink() && file.ctime() < settled && count <= MAX_FILES).then_some(())
    };
    while let Some(path) = pending.pop() {
        match path.symlink_metadata() {
            _ if hidden.iter().any(|secret| path.starts_with(secret)) => {}
            Err(cause) => (cause.kind() == ErrorKind::NotFound).then_some(())?,
            Ok(file) if !file.is_dir() => add(&path, &file)?,
            Ok(_) => {
                for entry in path.read_dir().ok()? {
                    let (path, file) = entry.and_then(|it| Ok((it.path(), it.metadata()?))).ok()?;
                    if file.is_dir() || !hidden.is_empty() {
                        pending.push(path)
                    } else {
                        add(&path, &file)?
                    }
                }
            }
        }
    }
    Some(sum)
}
