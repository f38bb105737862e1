//! `ctx.fs`: files, under the plugin's rights and the session's policy.

use std::{
    ffi::OsStr,
    fs::TryLockError,
    io::{Read, Seek, SeekFrom},
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::Path,
    rc::Rc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use rustix::fs::{FileType, OFlags};
use serde::Deserialize;
use sha2::Digest;

use super::{
    Ctx, Methods,
    arguments::{PathArgument, duration},
    find::find,
    fingerprint::fingerprint,
    methods,
    search::{glob, grep, ignored},
    snapshot::{compare, diff, restore, revert, snapshot},
    watch::watch,
};
use crate::kernel::off_thread;
use crate::{
    files::DirEntryRef,
    kernel::{Effect, Error, Kind, Result, Value, bail, error, object, text},
    sandbox::KEY_MASK,
};

pub const METHODS: Methods<Ctx> = methods!(
    now: read, stat, list, resolve, watch, ignored;
    later: write, mkdir, remove, rename, hash, fingerprint, lock, glob, grep, find, snapshot, compare,
        diff, restore, revert
);

const MAX_BYTES: u64 = 32 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Span {
    offset: u64,
    length: Option<u64>,
}

fn load(path: &Path, Span { offset, length }: Span) -> Result<Vec<u8>> {
    let (mut file, metadata) = DirEntryRef::find(path)?.open(OFlags::RDONLY, 0)?;
    let expected = metadata.len().saturating_sub(offset).min(length.unwrap_or(u64::MAX));
    if expected > MAX_BYTES {
        bail!(
            Limit,
            "{} has {} bytes, and one read takes 32 MB; read it in parts",
            path.display(),
            metadata.len()
        );
    }
    let mut content = Vec::with_capacity(expected as usize + 1);
    let read = file.seek(SeekFrom::Start(offset)).and_then(|_| {
        file.take(length.unwrap_or(MAX_BYTES).min(MAX_BYTES)).read_to_end(&mut content)
    });
    read.map(|_| content).map_err(|cause| Error::io(path, cause))
}

fn read(
    ctx: &Rc<Ctx>,
    (PathArgument(path), span): (PathArgument, Option<Span>),
) -> Result<Vec<u8>> {
    load(&ctx.readable(&path)?, span.unwrap_or_default())
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum WriteMode {
    #[default]
    Replace,
    Create,
    Append,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WriteOptions {
    mode: WriteMode,
    sync: bool,
    if_hash: Option<String>,
}

async fn write(
    ctx: Rc<Ctx>,
    (PathArgument(path), content, options): (PathArgument, Bytes, Option<WriteOptions>),
) -> Result<()> {
    let path = ctx.resolve(path)?;
    let WriteOptions { mode, sync, if_hash } = options.unwrap_or_default();
    if content.len() as u64 > MAX_BYTES {
        bail!(Limit, "one write takes 32 MB; append the rest");
    }
    if mode == WriteMode::Replace {
        refuse_masked_key(&ctx, &path, &content)?;
    }
    ctx.permit("write", &path, false, || change(&path, &content, mode)).await?;
    if let Some(expected) = if_hash {
        require_hash(&path, &expected).await?;
    }
    let (file_mode, folder_mode) = ctx.modes(&path);
    let entry = DirEntryRef::make(&path, folder_mode)?;
    match mode {
        WriteMode::Replace => entry.replace(&content, file_mode, sync),
        WriteMode::Create => entry.create(&content, file_mode, sync),
        WriteMode::Append => entry.append(&content, file_mode, sync),
    }
}

/// The model reads a key as its mask, so writing back what it read would destroy the key.
fn refuse_masked_key(ctx: &Ctx, path: &Path, content: &[u8]) -> Result<()> {
    let count_masks = |bytes: &[u8]| memchr::memmem::find_iter(bytes, KEY_MASK).count();
    let masks = count_masks(content);
    if masks == 0 {
        return Ok(());
    }
    let old = load(path, Span::default()).unwrap_or_default();
    let old_text = text::decode(&old).unwrap_or_else(|_| String::from_utf8_lossy(&old).into());
    if masks > count_masks(old_text.as_bytes()) && ctx.sandbox().env.redact(&old_text) != old_text {
        bail!(
            Invalid,
            "{} holds a key that is shown as {KEY_MASK}, and this would write those words in its \
             place; edit the other lines, and leave that one as it is",
            path.display()
        );
    }
    Ok(())
}

/// Other calls run while the file is hashed, so its stamp must not have changed meanwhile either.
async fn require_hash(path: &Path, expected: &str) -> Result<()> {
    let stamp = || {
        let file = path.symlink_metadata().ok()?;
        Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
    };
    let before = stamp();
    if before.is_none() || hash_of(path).await? != expected || stamp() != before {
        bail!(Conflict, "{} has changed since it was read", path.display());
    }
    Ok(())
}

fn change(path: &Path, content: &Bytes, mode: WriteMode) -> String {
    let old =
        String::from_utf8_lossy(&load(path, Span::default()).unwrap_or_default()).into_owned();
    let kept = if mode == WriteMode::Append { old.as_str() } else { "" };
    text::diff(&old, &format!("{kept}{}", String::from_utf8_lossy(content)))
}

fn describe(stat: &rustix::fs::Stat, link: bool) -> Value {
    let kind = match FileType::from_raw_mode(stat.st_mode) {
        FileType::RegularFile => "file",
        FileType::Directory => "dir",
        _ => "other",
    };
    let modified = stat.st_mtime as f64 * 1e3 + stat.st_mtime_nsec as f64 / 1e6;
    object! { "kind": kind, "size": stat.st_size, "modified": modified, "link": link }
}

fn stat(ctx: &Rc<Ctx>, (PathArgument(name),): (PathArgument,)) -> Result<Option<Value>> {
    let path = ctx.readable(&name)?;
    match DirEntryRef::find(&path).and_then(|entry| entry.stat()) {
        Ok(stat) => Ok(Some(describe(&stat, ctx.entry(&name)? != path))),
        Err(error) if error.kind == Kind::NotFound || path.ancestors().any(Path::is_file) => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

fn list(ctx: &Rc<Ctx>, (PathArgument(path),): (PathArgument,)) -> Result<Value> {
    use rustix::fs::{AtFlags, Dir, statat};
    let path = ctx.readable(&path)?;
    let folder = DirEntryRef::find(&path)?.open_folder()?;
    let entries = Dir::read_from(&folder).map_err(|cause| Error::io(&path, cause))?.flatten();
    let mut names: Vec<_> = entries
        .map(|entry| entry.file_name().to_owned())
        .filter(|name| !matches!(name.to_bytes(), b"." | b".."))
        .collect();
    names.sort();
    let entry = |name: std::ffi::CString| {
        let own = statat(&folder, &name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        let link = FileType::from_raw_mode(own.st_mode).is_symlink();
        // What a link points to is described only if the plugin may read it.
        let target = link.then(|| {
            let target = ctx.readable(path.join(OsStr::from_bytes(name.to_bytes()))).ok()?;
            DirEntryRef::find(&target).ok()?.stat().ok()
        });
        Some(
            describe(&target.flatten().unwrap_or(own), link)
                .merged(&object! { "name": name.into_bytes() }),
        )
    };
    Ok(names.into_iter().filter_map(entry).collect())
}

fn resolve(ctx: &Rc<Ctx>, (PathArgument(path),): (PathArgument,)) -> Result<Value> {
    Ok(ctx.resolve(path)?.as_path().into())
}

async fn mkdir(ctx: Rc<Ctx>, (PathArgument(path),): (PathArgument,)) -> Result<()> {
    let path = ctx.resolve(path)?;
    ctx.permit("make the folder", &path, false, String::new).await?;
    let (_, mode) = ctx.modes(&path);
    DirEntryRef::make(&path, mode)?.make_folder(mode)
}

async fn remove(ctx: Rc<Ctx>, (PathArgument(path),): (PathArgument,)) -> Result<()> {
    let path = ctx.entry(&path)?;
    ctx.permit("remove", &path, true, String::new).await?;
    DirEntryRef::find(&path)?.remove()
}

async fn rename(
    ctx: Rc<Ctx>,
    (PathArgument(from), PathArgument(to)): (PathArgument, PathArgument),
) -> Result<()> {
    let from = ctx.entry(&from)?;
    let to = ctx.entry(&to)?;
    for path in [&from, &to] {
        ctx.permit("move", path, true, || {
            format!("from {}\nto   {}", from.display(), to.display())
        })
        .await?;
    }
    let source = DirEntryRef::find(&from)?;
    source.stat()?;
    source.rename(&DirEntryRef::make(&to, ctx.modes(&to).1)?)
}

async fn hash(ctx: Rc<Ctx>, (PathArgument(path),): (PathArgument,)) -> Result<String> {
    hash_of(&ctx.readable(&path)?).await
}

async fn hash_of(path: &Path) -> Result<String> {
    let path = path.to_owned();
    let (mut file, _) = DirEntryRef::find(&path)?.open(OFlags::RDONLY, 0)?;
    off_thread(move |cancel| {
        let mut hasher = sha2::Sha256::new();
        let mut block = vec![0; 64 << 10];
        while let (length @ 1.., false) =
            (file.read(&mut block).map_err(|cause| Error::io(&path, cause))?, cancel.is_cancelled())
        {
            hasher.update(&block[..length]);
        }
        Ok(hex::encode(hasher.finalize()))
    })
    .await
}

async fn lock(
    ctx: Rc<Ctx>,
    (PathArgument(path), timeout): (PathArgument, Option<f64>),
) -> Result<Effect> {
    let path = ctx.resolve(path)?;
    let time_limit = duration(timeout.unwrap_or(10_000.0))?;
    ctx.permit("lock", &path, false, String::new).await?;
    let (file_mode, folder_mode) = ctx.modes(&path);
    let (file, _) =
        DirEntryRef::make(&path, folder_mode)?.open(OFlags::RDWR | OFlags::CREATE, file_mode)?;
    let started = Instant::now();
    loop {
        match file.try_lock() {
            // A child that is being started shares the descriptor for a moment, so closing it is not enough.
            Ok(()) => return ctx.scope.effect("lock", move || file.unlock().unwrap_or_default()),
            Err(TryLockError::Error(cause)) => return Err(Error::io(&path, cause)),
            Err(TryLockError::WouldBlock) if started.elapsed() >= time_limit => {
                return Err(error!(
                    Timeout,
                    "{} is locked by another process or call",
                    path.display()
                ));
            }
            Err(TryLockError::WouldBlock) => {
                tokio::time::sleep(Duration::from_millis(fastrand::u64(2..10))).await
            }
        }
    }
}
