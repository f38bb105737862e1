//! Patterns for names and paths.

use globset::{GlobBuilder, GlobMatcher};

use crate::kernel::{Result, bail, error};

pub const GLOB_SIGNS: [char; 4] = ['*', '?', '[', '{'];

/// Names, some of which may be globs.
#[derive(Clone, Default)]
pub struct Names {
    plain: Vec<String>,
    globs: Vec<GlobMatcher>,
}

impl Names {
    pub fn new(names: &[String]) -> Result<Self> {
        let (globs, plain): (Vec<_>, Vec<_>) =
            names.iter().cloned().partition(|name| name.contains(GLOB_SIGNS));
        Ok(Self {
            plain,
            globs: globs.iter().map(|pattern| glob(pattern, false)).collect::<Result<_>>()?,
        })
    }

    pub fn contains(&self, name: &str) -> bool {
        self.plain.iter().any(|plain| plain == name)
            || self.globs.iter().any(|glob| glob.is_match(name))
    }
}

/// With `paths`, a `*` stays within one folder.
pub fn glob(pattern: &str, paths: bool) -> Result<GlobMatcher> {
    if pattern.len() > 4096 {
        bail!(Limit, "a glob is at most 4096 bytes");
    }
    let glob = GlobBuilder::new(pattern).literal_separator(paths).build();
    Ok(glob.map_err(|cause| error!(Invalid, "{cause}"))?.compile_matcher())
}
