//! `ctx.fs`: files, under the plugin's rights and the session's policy.

use std::{
    fs::TryLockError,
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    rc::Rc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use rustix::fs::{FileType, OFlags};
use serde::Deserialize;
use sha2::Digest;

use super::{
    Ctx, Methods,
    fingerprint::fingerprint,
    methods,
    search::{glob, grep, ignored, off_thread},
    snapshot::{compare, restore, snapshot},
    tasks::duration,
    watch::watch,
};
use crate::{
    agent::{Approval, Authority},
    files::DirEntryRef,
    kernel::{Effect, Error, Kind, Result, Value, bail, error, object, text},
    sandbox::Consent,
};

pub const METHODS: Methods<Ctx> = methods!(
    now: read, stat, list, resolve, watch, ignored;
    later: write, mkdir, remove, rename, hash, fingerprint, lock, glob, grep, snapshot, compare, restore
);

const MAX_BYTES: u64 = 32 << 20;

impl Ctx {
    pub(super) fn readable(&self, path: &str) -> Result<PathBuf> {
        let path = self.sandbox().resolve(path)?;
        self.sandbox().check_read(&self.actor(), &path)?;
        Ok(path)
    }

    /// Like `resolve`, but a link at the very end is not followed.
    pub(super) fn entry(&self, path: &str) -> Result<PathBuf> {
        let path = self.sandbox().places.expand(&self.sandbox().places.workspace, path);
        match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) => Ok(self.sandbox().resolve(folder)?.join(name)),
            _ => self.sandbox().resolve(path),
        }
    }

    /// Checks a change to `path`, asking the user where the policy says to.
    pub(super) async fn permit(
        &self,
        verb: &str,
        path: &Path,
        whole: bool,
        detail: impl FnOnce() -> String,
    ) -> Result<()> {
        let (authority, why) = match self.sandbox().check_write(&self.actor(), path, whole)? {
            Consent::None => return Ok(()),
            Consent::Ordinary => (Authority::Anyone, "it is outside the workspace"),
            Consent::Protected => (
                Authority::PromptOnly,
                "it is protected, since Wrench or git runs or obeys what is there",
            ),
        };
        let subject = path.display().to_string();
        let (title, plugin) = (format!("{verb} {subject}"), self.scope.owner.clone());
        let approval = Approval {
            kind: "write",
            subject,
            title,
            detail: detail(),
            reason: Some(why.to_owned()),
            plugin,
            authority,
        };
        self.runtime().approve(approval).await.map(drop)
    }

    /// The modes of new files and folders, before the umask.
    fn modes(&self, path: &Path) -> (u32, u32) {
        if path.starts_with(&self.sandbox().places.wrench_home) {
            (0o600, 0o700)
        } else {
            (0o666, 0o777)
        }
    }
}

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

fn read(ctx: &Rc<Ctx>, (path, span): (String, Option<Span>)) -> Result<Vec<u8>> {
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
    (path, content, options): (String, Bytes, Option<WriteOptions>),
) -> Result<()> {
    let (path, WriteOptions { mode, sync, if_hash }) =
        (ctx.sandbox().resolve(path)?, options.unwrap_or_default());
    if content.len() as u64 > MAX_BYTES {
        bail!(Limit, "one write takes 32 MB; append the rest");
    }
    ctx.permit("write", &path, false, || change(&path, &content, mode)).await?;
    if let Some(expected) = if_hash
        && load(&path, Span::default()).map(|old| text::sha256(&old)).ok() != Some(expected)
    {
        bail!(Conflict, "{} has changed since it was read", path.display());
    }
    let (file_mode, folder_mode) = ctx.modes(&path);
    let slot = DirEntryRef::make(&path, folder_mode)?;
    match mode {
        WriteMode::Replace => slot.replace(&content, file_mode, sync),
        WriteMode::Create => slot.create(&content, file_mode, sync),
        WriteMode::Append => slot.append(&content, file_mode, sync),
    }
}

fn change(path: &Path, content: &Bytes, manner: WriteMode) -> String {
    let old =
        String::from_utf8_lossy(&load(path, Span::default()).unwrap_or_default()).into_owned();
    let kept = if manner == WriteMode::Append { old.as_str() } else { "" };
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

fn stat(ctx: &Rc<Ctx>, (name,): (String,)) -> Result<Option<Value>> {
    let path = ctx.readable(&name)?;
    match DirEntryRef::find(&path).and_then(|slot| slot.stat()) {
        Ok(stat) => Ok(Some(describe(&stat, ctx.entry(&name)? != path))),
        Err(error) if error.kind == Kind::NotFound || path.ancestors().any(Path::is_file) => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

fn list(ctx: &Rc<Ctx>, (path,): (String,)) -> Result<Value> {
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
            DirEntryRef::find(&ctx.readable(path.join(name.to_str().ok()?).to_str()?).ok()?)
                .ok()?
                .stat()
                .ok()
        });
        Some(
            describe(&target.flatten().unwrap_or(own), link)
                .merged(&object! { "name": name.into_bytes() }),
        )
    };
    Ok(names.into_iter().filter_map(entry).collect())
}

fn resolve(ctx: &Rc<Ctx>, (path,): (String,)) -> Result<Value> {
    Ok(ctx.sandbox().resolve(path)?.as_path().into())
}

async fn mkdir(ctx: Rc<Ctx>, (path,): (String,)) -> Result<()> {
    let path = ctx.sandbox().resolve(path)?;
    ctx.permit("make the folder", &path, false, String::new).await?;
    let (_, mode) = ctx.modes(&path);
    DirEntryRef::make(&path, mode)?.make_folder(mode)
}

async fn remove(ctx: Rc<Ctx>, (path,): (String,)) -> Result<()> {
    let path = ctx.entry(&path)?;
    ctx.permit("remove", &path, true, String::new).await?;
    DirEntryRef::find(&path)?.remove()
}

async fn rename(ctx: Rc<Ctx>, (from, to): (String, String)) -> Result<()> {
    let (from, to) = (ctx.entry(&from)?, ctx.entry(&to)?);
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

async fn hash(ctx: Rc<Ctx>, (path,): (String,)) -> Result<String> {
    let path = ctx.readable(&path)?;
    let (mut file, _) = DirEntryRef::find(&path)?.open(OFlags::RDONLY, 0)?;
    off_thread(move |cancel| {
        let (mut hasher, mut block) = (sha2::Sha256::new(), vec![0; 64 << 10]);
        while let (length @ 1.., false) =
            (file.read(&mut block).map_err(|cause| Error::io(&path, cause))?, cancel.is_cancelled())
        {
            hasher.update(&block[..length]);
        }
        Ok(hex::encode(hasher.finalize()))
    })
    .await
}

async fn lock(ctx: Rc<Ctx>, (path, timeout): (String, Option<f64>)) -> Result<Effect> {
    let (path, patience) = (ctx.sandbox().resolve(path)?, duration(timeout.unwrap_or(10_000.0))?);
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
            Err(TryLockError::WouldBlock) if started.elapsed() >= patience => {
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
