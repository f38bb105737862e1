//! How one file differs between two snapshots.

use super::{
    entry::{Entry, Kind, path_of},
    store::Store,
};
use crate::kernel::{Result, text};

const MAX_BYTES: u64 = 4 << 20;

/// Unified hunks. None unless both sides are text that was kept, or absent.
pub fn diff(store: &Store, from: &str, to: &str, name: &str) -> Result<Option<String>> {
    let side = |id: &str| match store.entry(&store.manifest(id)?, name)? {
        Some(entry) => content(store, &entry, name),
        None => Ok(None),
    };
    Ok(side(from)?.zip(side(to)?).map(|(old, new)| text::diff(&old, &new)))
}

fn content(store: &Store, entry: &Entry, name: &str) -> Result<Option<String>> {
    let chunks = match (entry.kind, &entry.chunks) {
        (Kind::Absent | Kind::Folder, _) => return Ok(Some(String::new())),
        (_, Some(chunks)) if entry.stamp.size <= MAX_BYTES => chunks,
        _ => return Ok(None),
    };
    let mut bytes = Vec::new();
    store.objects.write_content(chunks, &mut bytes, &path_of(name))?;
    Ok(text::decode(&bytes).ok().filter(|text| !text.contains('\0')))
}
