//! Kinds of argument that many host functions take.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::PathBuf, rc::Rc, time::Duration};

use bytes::Bytes;
use serde::{Deserialize, Deserializer, de::Error as _};

use crate::{
    agent::Agent,
    kernel::{Result, Value, bail},
};

pub(super) struct AgentArgument(pub Rc<Agent>);

impl<'de> Deserialize<'de> for AgentArgument {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        Value::deserialize(source)?
            .as_handle()
            .map(Self)
            .ok_or_else(|| D::Error::custom("expected an agent, such as `call.agent`"))
    }
}

/// A path, byte for byte, since a name on disk need not be UTF-8.
pub(super) struct PathArgument(pub PathBuf);

impl<'de> Deserialize<'de> for PathArgument {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        Ok(Self(OsStr::from_bytes(&Bytes::deserialize(source)?).into()))
    }
}

pub(super) fn duration(ms: f64) -> Result<Duration> {
    const YEAR: f64 = 365.0 * 86_400_000.0;
    if ms.is_nan() || ms < 0.0 {
        bail!(Invalid, "a time is a number of milliseconds, 0 or more");
    }
    Ok(Duration::from_secs_f64(ms.min(YEAR) / 1000.0))
}
