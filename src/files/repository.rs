//! What a git repository tracks and where its HEAD is. Git is not run, since it would obey the repository's settings.

use std::{
    ffi::OsStr,
    io::Read,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::link_safe::{open_plain, resolve};

const MAX_BYTES: u64 = 256 << 20;
/// Times, device, inode, mode, owner and size, which start each entry of the index.
const STAT_BYTES: usize = 40;
const EXTENDED_FLAG: u8 = 0x40;

pub struct Repository {
    pub root: PathBuf,
    git_folder: PathBuf,
}

fn read(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    open_plain(&resolve(path).ok()?).ok()?.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

fn read_text(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&read(path)?).trim().to_owned())
}

impl Repository {
    pub fn around(path: &Path) -> Option<Self> {
        let root = path.ancestors().find(|folder| folder.join(".git").exists())?;
        let link = read_text(&root.join(".git")).unwrap_or_default();
        let git_folder = root.join(link.strip_prefix("gitdir:").map_or(".git", str::trim));
        Some(Self { root: root.to_owned(), git_folder })
    }

    /// Where refs and settings are, which a linked worktree shares with the main one.
    fn common_folder(&self) -> PathBuf {
        self.git_folder.join(read_text(&self.git_folder.join("commondir")).unwrap_or_default())
    }

    /// The id of the commit that is checked out.
    pub fn head(&self) -> Option<String> {
        let head = read_text(&self.git_folder.join("HEAD"))?;
        let commit = match head.strip_prefix("ref: ") {
            None => head,
            Some(name) => read_text(&self.common_folder().join(name)).or_else(|| {
                let packed = read_text(&self.common_folder().join("packed-refs"))?;
                packed.lines().find_map(|line| Some(line.strip_suffix(name)?.trim().to_owned()))
            })?,
        };
        let is_id = matches!(commit.len(), 40 | 64) && hex::decode(&commit).is_ok();
        is_id.then_some(commit)
    }

    /// Absolute paths. An index that cannot be understood tracks nothing.
    pub fn tracked(&self) -> Vec<PathBuf> {
        let config = read_text(&self.common_folder().join("config")).unwrap_or_default();
        let hash_bytes = if config.contains("objectformat = sha256") { 32 } else { 20 };
        read(&self.git_folder.join("index"))
            .and_then(|index| self.paths_in(&index, hash_bytes))
            .unwrap_or_default()
    }

    /// Reads versions 2 to 4, as gitformat-index(5) describes them.
    fn paths_in(&self, index: &[u8], hash_bytes: usize) -> Option<Vec<PathBuf>> {
        let (version, rest) = index.strip_prefix(b"DIRC")?.split_first_chunk()?;
        let (count, mut rest) = rest.split_first_chunk()?;
        let shares_prefixes = u32::from_be_bytes(*version) == 4;
        let mut paths = Vec::new();
        let mut name = Vec::new();
        for _ in 0..u32::from_be_bytes(*count) {
            let flags = STAT_BYTES + hash_bytes;
            let mut start = flags + if rest.get(flags)? & EXTENDED_FLAG == 0 { 2 } else { 4 };
            if shares_prefixes {
                let (dropped, length) = varint(rest.get(start..)?)?;
                name.truncate(name.len().checked_sub(dropped)?);
                start += length;
            } else {
                name.clear();
            }
            let end = start + memchr::memchr(0, rest.get(start..)?)?;
            name.extend_from_slice(&rest[start..end]);
            if name.len() > 4096 {
                return None;
            }
            rest = rest.get(if shares_prefixes { end + 1 } else { (end + 8) & !7 }..)?;
            let is_plain = |part: &[u8]| !matches!(part, b"" | b"." | b".." | b".git");
            if name.split(|byte| *byte == b'/').all(is_plain) {
                paths.push(self.root.join(OsStr::from_bytes(&name)));
            }
        }
        Some(paths)
    }
}

/// A number in git's offset encoding, and how many bytes it takes.
fn varint(bytes: &[u8]) -> Option<(usize, usize)> {
    let mut value = 0;
    for (position, byte) in bytes.iter().take(3).enumerate() {
        value |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some((value, position + 1));
        }
        value = (value + 1) << 7;
    }
    None
}
