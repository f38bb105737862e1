//! Standard input, as a prompt or as arguments.

use std::io::Read;

use crate::kernel::{Result, bail, error, text};

pub fn read_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    std::io::stdin()
        .take((16 << 20) + 1)
        .read_to_end(&mut bytes)
        .map_err(|cause| error!(Failed, "cannot read stdin: {cause}"))?;
    if bytes.len() > 16 << 20 {
        bail!(Limit, "stdin holds more than 16 MB; put it in a file and name that");
    }
    text::decode(&bytes).map_err(|error| error.within("stdin"))
}
