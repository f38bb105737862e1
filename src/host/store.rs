//! `ctx.store`: a plugin's saved values, in one file that is read afresh each time.

use std::{collections::BTreeMap, path::PathBuf, rc::Rc};

use super::{Ctx, Methods, methods};
use crate::{
    files::state,
    kernel::{Callback, Json, Kind, Result, Value, bail},
};

pub const METHODS: Methods<Ctx> = methods!(now: get, set, keys; later: update);

const MAX_BYTES: usize = 4 << 20;
const MAX_ATTEMPTS: usize = 1000;

type Values = BTreeMap<String, Json>;

fn path(ctx: &Ctx) -> PathBuf {
    let name = ctx.rights().data.file_name().unwrap_or_default();
    ctx.sandbox().places.wrench_home.join("store").join(name).with_added_extension("json")
}

fn get(ctx: &Rc<Ctx>, (key,): (String,)) -> Result<Option<Json>> {
    Ok(state::load::<Values>(&path(ctx))?.remove(&key))
}

fn set(ctx: &Rc<Ctx>, (key, value): (String, Value)) -> Result<()> {
    let value = value.to_json()?;
    state::update(&path(ctx), |values| put(values, &key, value))
}

/// No lock is held while `change` runs, so a slow plugin holds up no other process. It is run again
/// if the value changed meanwhile.
async fn update(ctx: Rc<Ctx>, (key, change): (String, Callback)) -> Result<Json> {
    let path = path(&ctx);
    for _ in 0..MAX_ATTEMPTS {
        let old = state::load::<Values>(&path)?.remove(&key);
        let new = change.call(vec![old.clone().into()]).await?.to_json()?;
        let saved = state::update(&path, |values: &mut Values| {
            if values.get(&key) != old.as_ref() {
                bail!(Conflict, "the value has changed");
            }
            put(values, &key, new.clone())
        });
        match saved {
            Err(error) if error.kind == Kind::Conflict => tokio::task::yield_now().await,
            saved => return saved.map(|()| new),
        }
    }
    bail!(Conflict, "`{key}` keeps changing; the function given to `update` must not set it")
}

fn put(values: &mut Values, key: &str, value: Json) -> Result<()> {
    if value.is_null() {
        values.remove(key);
        return Ok(());
    }
    values.insert(key.to_owned(), value);
    if serde_json::to_vec(values).is_ok_and(|bytes| bytes.len() > MAX_BYTES) {
        bail!(
            Limit,
            "a plugin's store holds at most 4 MB; keep more as files under ctx.paths.data"
        );
    }
    Ok(())
}

fn keys(ctx: &Rc<Ctx>, (prefix,): (Option<String>,)) -> Result<Value> {
    let prefix = prefix.unwrap_or_default();
    Ok(state::load::<Values>(&path(ctx))?
        .into_keys()
        .filter(|key| key.starts_with(&prefix))
        .collect())
}
