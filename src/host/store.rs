//! `ctx.store`: a plugin's saved values, in one file that is read afresh each time.

use std::{collections::BTreeMap, path::PathBuf, rc::Rc};

use super::{Ctx, Methods, methods};
use crate::{
    files::state,
    kernel::{Json, Result, Value, bail},
};

pub const METHODS: Methods<Ctx> = methods!(now: get, set, keys);

const MAX_BYTES: usize = 4 << 20;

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
    state::update(&path(ctx), |values: &mut Values| {
        if value.is_null() {
            values.remove(&key);
            return Ok(());
        }
        values.insert(key, value);
        if serde_json::to_vec(values).is_ok_and(|bytes| bytes.len() > MAX_BYTES) {
            bail!(
                Limit,
                "a plugin's store holds at most 4 MB; keep more as files under ctx.paths.data"
            );
        }
        Ok(())
    })
}

fn keys(ctx: &Rc<Ctx>, (prefix,): (Option<String>,)) -> Result<Value> {
    let prefix = prefix.unwrap_or_default();
    Ok(state::load::<Values>(&path(ctx))?
        .into_keys()
        .filter(|key| key.starts_with(&prefix))
        .collect())
}
