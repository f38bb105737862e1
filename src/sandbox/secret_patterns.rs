//! The entries of `secrets` that stand for more than one path: globs, and names with no slash.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use globset::{GlobBuilder, GlobSet};
use ignore::{WalkBuilder, WalkState};

use super::Places;
use crate::{
    files::{GLOB_SIGNS, compile_glob, is_within, resolve},
    kernel::{Result, bail},
};

struct Pattern {
    /// The real folder that `glob` starts from.
    root: PathBuf,
    glob: GlobSet,
    /// It matches at any depth, and so outside `root` too.
    is_anywhere: bool,
}

impl Pattern {
    /// None for an entry that names one path.
    fn parse(entry: &Path, places: &Places) -> Result<Option<Self>> {
        let is_glob = |name: &Path| name.to_string_lossy().contains(GLOB_SIGNS);
        let is_bare = entry.iter().count() == 1 && entry.file_name().is_some_and(|it| it != "~");
        let entry = if is_bare { Path::new("**").join(entry) } else { entry.to_owned() };
        let Some(fixed) = entry.iter().position(|name| is_glob(name.as_ref())) else {
            return Ok(None);
        };
        let folder: PathBuf = entry.iter().take(fixed).collect();
        let rest: PathBuf = entry.iter().skip(fixed).collect();
        let rest = rest.to_string_lossy();
        let glob =
            compile_glob(GlobBuilder::new(&rest).literal_separator(true).case_insensitive(true))?;
        Ok(Some(Self {
            root: resolve(&places.expand(&places.workspace, folder))?,
            glob,
            is_anywhere: entry.starts_with("**"),
        }))
    }

    fn matches(&self, path: &Path) -> bool {
        if !self.is_anywhere && !is_within(path, &self.root) {
            return false;
        }
        // The folders above the root do not count, or a workspace in `private/` would be all secret.
        let shared = path.iter().zip(&self.root).take_while(|(a, b)| a.eq_ignore_ascii_case(b));
        let rest: PathBuf = path.iter().skip(shared.count()).collect();
        rest.ancestors().any(|it| !it.as_os_str().is_empty() && self.glob.is_match(it))
    }
}

#[derive(Clone, Default)]
pub struct SecretPatterns {
    patterns: Arc<[Pattern]>,
    /// Places that are not hidden, though they match.
    exempt: Vec<PathBuf>,
}

impl SecretPatterns {
    /// Passes over malformed entries, which `check_secret` tells of.
    pub(super) fn new(entries: &[PathBuf], places: &Places) -> Self {
        let mut patterns = Vec::new();
        for places in places.with_origin() {
            patterns.extend(entries.iter().filter_map(|it| Pattern::parse(it, &places).ok()?));
        }
        Self { patterns: patterns.into(), exempt: Vec::new() }
    }

    /// Exempts those of `places` that are themselves secret.
    pub(super) fn except<'a>(&self, places: impl Iterator<Item = &'a Path>) -> Self {
        let exempt = places.filter(|place| self.matches(place)).map(Path::to_owned).collect();
        Self { patterns: self.patterns.clone(), exempt }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// Whether this real path, or a folder that holds it, matches.
    pub fn matches(&self, path: &Path) -> bool {
        self.patterns.iter().any(|pattern| pattern.matches(path))
            && !self.exempt.iter().any(|place| path.starts_with(place))
    }

    /// The real paths of all that matches now, below the patterns' own folders.
    pub(super) fn find(&self, is_cancelled: &(dyn Fn() -> bool + Sync)) -> Vec<PathBuf> {
        let mut roots: Vec<&Path> = self.patterns.iter().map(|it| it.root.as_path()).collect();
        roots.sort();
        roots.dedup_by(|inner, outer| inner.starts_with(outer));
        roots.into_iter().flat_map(|root| self.find_below(root, is_cancelled)).collect()
    }

    /// Ignored files are searched too, since that is what secrets usually are.
    pub(super) fn find_below(
        &self,
        folder: &Path,
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> Vec<PathBuf> {
        if self.is_empty() || !folder.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            return Vec::new();
        }
        let found = Mutex::new(Vec::new());
        WalkBuilder::new(folder).standard_filters(false).build_parallel().run(|| {
            Box::new(|entry| match entry {
                _ if is_cancelled() => WalkState::Quit,
                Ok(entry) if entry.file_name() == ".git" => WalkState::Skip,
                Ok(entry) if self.matches(entry.path()) => {
                    let mut found = found.lock().unwrap_or_else(PoisonError::into_inner);
                    found.extend(resolve(entry.path()));
                    WalkState::Skip
                }
                _ => WalkState::Continue,
            })
        });
        found.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Fails for an entry of `secrets` that is written so that it can never match.
pub fn check_secret(entry: &Path, places: &Places) -> Result<()> {
    if places.expand(&places.workspace, entry).exists() {
        return Ok(());
    }
    let text = entry.to_string_lossy();
    let cure = if text.starts_with(['$', '%']) {
        "variables are not expanded; write ~/ for your home".to_owned()
    } else if text.starts_with('~') && !entry.starts_with("~") {
        "only ~/ stands for a home folder".to_owned()
    } else if text.starts_with('!') {
        "there are no exceptions with `!`".to_owned()
    } else if text.to_lowercase().starts_with("read(") {
        "write the path alone, without read(...)".to_owned()
    } else if text.contains('\\') && !text.contains(GLOB_SIGNS) {
        "separate folders with /".to_owned()
    } else if let Err(error) = Pattern::parse(entry, places) {
        error.message
    } else {
        return Ok(());
    };
    bail!(Invalid, "the secret `{text}` under [sandbox] matches nothing: {cure}")
}
