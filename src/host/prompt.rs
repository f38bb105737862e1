//! `ctx.prompt`.

use std::rc::Rc;

use serde::Deserialize;

use super::{Ctx, Methods, methods};
use crate::{
    agent::Section,
    kernel::{Effect, Result, Value, bail},
    sandbox::Power,
};

pub const METHODS: Methods<Ctx> = methods!(now: section);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Spec {
    name: String,
    #[serde(default)]
    order: f64,
    text: Value,
    #[serde(default)]
    fallback: bool,
}

fn section(ctx: &Rc<Ctx>, (Spec { name, order, text, fallback },): (Spec,)) -> Result<Effect> {
    ctx.require(Power::Steer, "add to the prompt")?;
    if !matches!(text, Value::Text(_) | Value::Function(_)) {
        bail!(Invalid, "a section's `text` is a string or a function, not {}", text.type_name());
    }
    ctx.register(ctx.priority(fallback), &ctx.runtime().sections, &name, Section { order, text })
}
