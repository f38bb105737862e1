//! `fs.snapshot`, `fs.compare`, `fs.diff`, `fs.restore` and `fs.revert`: the Lua side of `snapshot::Store`.

use std::{
    collections::BTreeMap,
    path::{Component, PathBuf},
    rc::Rc,
    sync::Arc,
};

use serde::Deserialize;

use super::Ctx;
use crate::{
    kernel::{Callback, Error, Result, Value, bail, off_thread},
    snapshot::{self, Capture, DEFAULT_CAP, Detail, Revert, Store, path_of},
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SnapshotOptions {
    only: bool,
    like: Option<String>,
    hold: bool,
    cap: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct CompareOptions {
    all: bool,
}

impl Ctx {
    /// Snapshots are of the session's workspace, whichever folder a subagent works in.
    fn snapshot_root(&self) -> PathBuf {
        self.runtime().sandbox.places.workspace.clone()
    }

    fn snapshot_store(&self) -> Result<Arc<Store>> {
        let workspace = self.readable(self.snapshot_root())?;
        let folder = self.rights().data.join("snapshots");
        let key = (folder.clone(), workspace.clone());
        let open = || Arc::new(Store::new(folder, workspace));
        Ok(self.app.snapshot_stores.borrow_mut().entry(key).or_insert_with(open).clone())
    }

    async fn with_snapshots<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Capture) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.snapshot_store()?;
        let sandbox = &self.runtime().sandbox;
        let hidden: Vec<PathBuf> =
            sandbox.secrets().iter().chain([&sandbox.places.wrench_home]).cloned().collect();
        let patterns = sandbox.secret_patterns();
        off_thread(move |cancel| {
            let _entered = store.enter()?;
            let is_secret = &|path: &_| patterns.matches(path);
            work(&Capture { store: &store, hidden: &hidden, is_secret, cancel })
        })
        .await
    }

    async fn permit_restore(&self, name: &str) -> Result<()> {
        let relative = path_of(name);
        let is_plain = relative.components().all(|part| matches!(part, Component::Normal(_)));
        if !is_plain || name.split('/').any(|part| matches!(part, "" | ".")) {
            bail!(NotFound, "no snapshot has had {name}; give paths as `compare` does");
        }
        let path = self.snapshot_root().join(relative);
        // A folder may be moved with all that is in it.
        let is_folder = path.symlink_metadata().is_ok_and(|it| it.is_dir());
        self.permit("restore", &path, is_folder, String::new).await
    }
}

pub(super) async fn snapshot(
    ctx: Rc<Ctx>,
    (paths, options): (Option<Vec<String>>, Option<SnapshotOptions>),
) -> Result<String> {
    let SnapshotOptions { only, like, hold, cap } = options.unwrap_or_default();
    let workspace = &ctx.snapshot_root();
    ctx.sandbox().hidden_below(&ctx.actor(), workspace)?;
    let resolve = |name: String| match only {
        true => Some(path_of(&name))
            .filter(|path| path.components().all(|part| matches!(part, Component::Normal(_))))
            .map(|path| workspace.join(path)),
        false => ctx.readable(ctx.sandbox().places.expand(workspace, name)).ok(),
    };
    let mut paths: Vec<PathBuf> = paths.into_iter().flatten().filter_map(resolve).collect();
    let take = move |capture: &Capture| {
        let store = capture.store;
        if let Some(like) = like {
            paths.extend(store.names(&like)?.iter().map(|it| store.workspace.join(path_of(it))));
        }
        let id = if only { capture.partial(&paths)? } else { capture.whole(&paths)? };
        Ok((store.hold(&id)?, id))
    };
    let (held, id) = ctx.with_snapshots(take).await?;

    // A store that is busy now is pruned after a later snapshot.
    let store = ctx.snapshot_store()?;
    off_thread(move |_| snapshot::prune_if_full(&store, cap.unwrap_or(DEFAULT_CAP))).await.ok();
    if hold {
        ctx.scope.effect("snapshot", move || drop(held))?;
    }
    Ok(id)
}

pub(super) async fn compare(
    ctx: Rc<Ctx>,
    (from, to, options): (String, String, Option<CompareOptions>),
) -> Result<Value> {
    let detail = if options.unwrap_or_default().all { Detail::All } else { Detail::Files };
    let compare = move |capture: &Capture| snapshot::compare(capture.store, &from, &to, detail);
    Ok(Value::of(&ctx.with_snapshots(compare).await?))
}

pub(super) async fn diff(
    ctx: Rc<Ctx>,
    (from, to, path): (String, String, String),
) -> Result<Option<String>> {
    ctx.with_snapshots(move |capture| snapshot::diff(capture.store, &from, &to, &path)).await
}

pub(super) async fn restore(ctx: Rc<Ctx>, (id, paths): (String, Vec<String>)) -> Result<()> {
    let wanted = paths.into_iter().map(|name| (name, id.clone())).collect();
    put_back(&ctx, wanted, None).await?.into_values().next().map_or(Ok(()), Err)
}

pub(super) async fn revert(
    ctx: Rc<Ctx>,
    (wanted, rescued): (BTreeMap<String, String>, Option<Callback>),
) -> Result<Value> {
    let failures = put_back(&ctx, wanted, rescued).await?;
    let reasons: BTreeMap<String, String> =
        failures.into_iter().map(|(name, error)| (name, error.message)).collect();
    Ok(Value::of(&reasons))
}

/// Returns why each path that was not put back was not.
async fn put_back(
    ctx: &Ctx,
    mut wanted: BTreeMap<String, String>,
    rescued: Option<Callback>,
) -> Result<BTreeMap<String, Error>> {
    ctx.sandbox().hidden_below(&ctx.actor(), &ctx.snapshot_root())?;
    let mut failures = BTreeMap::new();
    for name in wanted.keys() {
        if let Err(error) = ctx.permit_restore(name).await {
            failures.insert(name.clone(), error);
        }
    }
    wanted.retain(|name, _| !failures.contains_key(name));
    let prepare = move |capture: &Capture| {
        let mut revert = Revert::plan(capture.store, wanted)?;
        let id = revert.rescue(capture)?;
        Ok((revert, id, capture.store.enter()?))
    };
    let (mut revert, id, entered) = ctx.with_snapshots(prepare).await?;
    if let Some(rescued) = rescued {
        rescued.call(vec![id.into()]).await?;
    }
    let apply = move |capture: &Capture| {
        revert.apply(capture);
        drop(entered);
        Ok(revert.failures)
    };
    failures.extend(ctx.with_snapshots(apply).await?);
    Ok(failures)
}
