//! Patterns for names and paths.

use globset::{GlobBuilder, GlobSet};

use crate::kernel::{Result, bail, error};

pub const GLOB_SIGNS: [char; 4] = ['*', '?', '[', '{'];

/// Names, some of which may be globs.
#[derive(Clone, Default)]
pub struct Names {
    plain: Vec<String>,
    globs: Vec<GlobSet>,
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
pub fn glob(pattern: &str, paths: bool) -> Result<GlobSet> {
    if pattern.len() > 4096 {
        bail!(Limit, "a glob is at most 4096 bytes");
    }
    compile_glob(GlobBuilder::new(pattern).literal_separator(paths))
}

/// As a set of one: a lone matcher panics on a pattern that is too complex.
pub fn compile_glob(builder: &GlobBuilder<'_>) -> Result<GlobSet> {
    let set = builder.build().and_then(|glob| GlobSet::new([glob]));
    set.map_err(|cause| error!(Invalid, "{cause}"))
}
