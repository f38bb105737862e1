//! `fs.snapshot`, `fs.compare` and `fs.restore`: the Lua side of `snapshot::Archive`.

use std::{
    path::{Path, PathBuf},
    rc::Rc,
    sync::{Arc, Mutex, PoisonError},
};

use super::Ctx;
use crate::kernel::off_thread;
use crate::{
    files::DirEntryRef,
    kernel::{Result, Value, bail, text},
    snapshot::{Archive, Content},
};

impl Ctx {
    async fn archive<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Archive) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let workspace = self.readable(".")?;
        let tag = text::sha256(workspace.as_os_str().as_encoded_bytes());
        let folder = self.rights().data.join("snapshots").join(text::head(&tag, 16));
        let open = || Arc::new(Mutex::new(Archive::new(folder.clone(), workspace)));
        let archive =
            self.app.archives.borrow_mut().entry(folder.clone()).or_insert_with(open).clone();
        off_thread(move |_| work(&mut archive.lock().unwrap_or_else(PoisonError::into_inner))).await
    }
}

pub(super) async fn snapshot(ctx: Rc<Ctx>, (also,): (Option<Vec<String>>,)) -> Result<String> {
    let sandbox = ctx.sandbox();
    let places = &ctx.sandbox().places;
    sandbox.hidden_below(&ctx.actor(), &places.workspace)?;
    let skipped: Vec<PathBuf> =
        sandbox.secrets().iter().chain([&places.wrench_home]).cloned().collect();
    let also: Vec<PathBuf> =
        also.into_iter().flatten().filter_map(|path| ctx.readable(&path).ok()).collect();
    ctx.archive(move |archive| archive.snapshot(&also, &skipped)).await
}

pub(super) async fn compare(ctx: Rc<Ctx>, (from, to): (String, String)) -> Result<Value> {
    Ok(Value::of(&ctx.archive(move |archive| archive.compare(&from, &to)).await?))
}

pub(super) async fn restore(ctx: Rc<Ctx>, (id, paths): (String, Vec<String>)) -> Result<()> {
    let owned = id.clone();
    let names = paths.clone();
    let absent: Vec<bool> = ctx
        .archive(move |archive| names.iter().map(|name| archive.lacks(&owned, name)).collect())
        .await?;
    // Removals come first, since a file may be standing where a folder was.
    let mut order: Vec<(bool, String)> = absent.into_iter().map(|it| !it).zip(paths).collect();
    order.sort();
    for (_, name) in order {
        let path = ctx.sandbox().places.workspace.join(&name);
        let id = id.clone();
        if ctx.entry(&name)? != path {
            bail!(Conflict, "{name} is now behind a link, so it is left alone");
        }
        ctx.permit("restore", &path, false, String::new).await?;
        put(
            &path,
            ctx.archive(move |archive| archive.content(&id, &name)).await?,
            &ctx.sandbox().places.workspace,
        )?;
    }
    Ok(())
}

fn put(path: &Path, content: Content, workspace: &Path) -> Result<()> {
    let is_there = path.symlink_metadata().is_ok();
    if is_there && (!matches!(content, Content::File(..)) || path.is_symlink() || path.is_dir()) {
        DirEntryRef::find(path)?.remove()?;
    }
    match content {
        Content::File(bytes, mode) => {
            let slot = DirEntryRef::make(path, 0o777)?;
            slot.replace(&bytes, mode, false)?;
            slot.set_mode(mode)
        }
        Content::Link(target) => DirEntryRef::make(path, 0o777)?.link_to(&target),
        Content::Absent => {
            // Folders are not recorded, so one that this leaves empty is taken to have come with the file.
            let folders = path
                .ancestors()
                .skip(1)
                .take_while(|folder| is_there && *folder != workspace && folder.is_dir());
            folders.map(|folder| DirEntryRef::find(folder)?.remove()).find(Result::is_err);
            Ok(())
        }
    }
}
