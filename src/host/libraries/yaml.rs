//! `@wrench/yaml`.

use std::rc::Rc;

use super::data::write_nested;
use crate::{
    host::{Methods, methods},
    kernel::{Json, Result, Value, bail, error, text::without_bom},
    script::linear,
};

pub const METHODS: Methods<()> = methods!(now: encode, decode);

const MAX_BYTES: usize = 1 << 20;
/// Aliases let a small text stand for a huge tree.
const MAX_NODES: usize = 100_000;

fn encode(_: &Rc<()>, (value,): (Value,)) -> Result<String> {
    write_nested(value.to_json()?, |json| {
        serde_saphyr::to_string(json).map_err(|cause| cause.to_string())
    })?
    .map_err(|cause| error!(Invalid, "cannot be written as YAML: {cause}"))
}

fn decode(_: &Rc<()>, (source,): (String,)) -> Result<Value> {
    if source.len() > MAX_BYTES {
        bail!(Limit, "at most 1 MB of YAML can be decoded at once");
    }
    // Aliases make the work depend on more than the length.
    let weight = if source.contains('*') { usize::MAX } else { source.len() * 8 };
    let json = linear(weight, move || {
        let options = serde_saphyr::options! {
            budget: serde_saphyr::budget! { max_nodes: MAX_NODES, max_total_scalar_bytes: 16 * MAX_BYTES },
            strict_booleans: true,
            with_snippet: false,
        };
        let json = serde_saphyr::from_str_with_options::<Json>(without_bom(&source), options);
        json.map_err(|cause| cause.to_string())
    })?;
    Ok(json.map_err(|cause| error!(Invalid, "not YAML: {cause}"))?.into())
}
