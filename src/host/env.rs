//! `ctx.env`.

use std::rc::Rc;

use super::{Ctx, Methods, methods};
use crate::kernel::Result;

pub const METHODS: Methods<Ctx> = methods!(now: get, key);

fn get(ctx: &Rc<Ctx>, (name,): (String,)) -> Result<Option<String>> {
    ctx.rights().require_env(&name)?;
    Ok(ctx.sandbox().env.get(&name))
}

fn key(ctx: &Rc<Ctx>, (name,): (String,)) -> Result<Option<String>> {
    ctx.rights().require_env(&name)?;
    let env = &ctx.sandbox().env;
    env.conceal(&name);
    env.key(&name)
}
