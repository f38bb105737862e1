//! `@wrench/random`: bytes from the system, fit for secrets.

use std::rc::Rc;

use crate::{
    host::{Methods, methods},
    kernel::{Result, bail, error},
};

pub const METHODS: Methods<()> = methods!(now: bytes);

const MAX_BYTES: usize = 1 << 16;

fn bytes(_: &Rc<()>, (count,): (usize,)) -> Result<Vec<u8>> {
    if count > MAX_BYTES {
        bail!(Limit, "at most {MAX_BYTES} random bytes are made at once");
    }
    let mut bytes = vec![0; count];
    getrandom::fill(&mut bytes).map_err(|cause| error!(Failed, "no random bytes: {cause}"))?;
    Ok(bytes)
}
