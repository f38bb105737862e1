//! What a confined command gets beyond its plain view of the files: a `/tmp`, caches, and git settings to change.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    rc::Rc,
};

use tempfile::TempDir;

use super::{
    Environment, Places,
    caches::{Caches, User},
    confine::Plan,
    git_draft::Draft,
    git_review::Review,
    git_search::Search,
    overlays::{Scratch, originals_folder},
};
use crate::{files::resolve, process::watchdog};

const COPIERS: [&str; 6] = ["cp", "tar", "rsync", "zip", "cpio", "7z"];

/// One command, and what it is to get.
pub struct Wishes<'a> {
    pub program: &'a Path,
    pub arguments: &'a [String],
    pub overlays: bool,
    pub caches: bool,
    pub git_drafts: bool,
}

impl Wishes<'_> {
    fn mentions(&self, program: &str) -> bool {
        self.program.ends_with(program) || self.words().any(|it| Path::new(it).ends_with(program))
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        let is_separator = |it: char| !it.is_alphanumeric() && !"./-_".contains(it);
        self.arguments.iter().flat_map(move |it| it.split(is_separator))
    }
}

struct Overlays {
    originals: PathBuf,
    scratches: Vec<Scratch>,
}

/// The state that one run's commands share.
pub struct CommandFiles {
    places: Places,
    /// Beside the private temporary folder, and read-only to commands.
    store: Option<TempDir>,
    overlays: Option<Overlays>,
    caches: Caches,
    /// By workspace.
    searches: BTreeMap<PathBuf, Rc<RefCell<Search>>>,
}

impl CommandFiles {
    pub fn new(places: &Places) -> Self {
        Self {
            places: places.clone(),
            store: None,
            overlays: None,
            caches: Caches::new(places),
            searches: BTreeMap::new(),
        }
    }

    pub fn remove_temporary(&mut self) {
        self.overlays = None;
        self.store = None;
    }

    /// The real path of what commands see at `path`, if that is another.
    ///
    /// No link that they made is followed out of their folder, or it could widen a rule that allows `/tmp/NAME`.
    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        let overlays = self.overlays.as_ref()?;
        let located = overlays.scratches.iter().find_map(|scratch| scratch.locate(path))?;
        let real = resolve(&located).ok()?;
        (self.is_scratch(&real) || !self.is_scratch(&located)).then_some(real)
    }

    /// Like `locate` for a name directly in a covered folder, but a link there is not followed.
    pub fn entry(&self, path: &Path) -> Option<PathBuf> {
        let scratches = &self.overlays.as_ref()?.scratches;
        scratches.iter().find(|scratch| scratch.holds(path))?.locate(path)
    }

    /// Whether it lies in a folder that commands see in place of another.
    pub fn is_scratch(&self, path: &Path) -> bool {
        let scratch = self.store.as_ref().map(|store| store.path().join("scratch"));
        scratch.is_some_and(|it| path.strip_prefix(it).is_ok_and(|rest| rest.iter().count() > 1))
    }

    /// A warning for a command that seems to take its `/tmp` for the real one.
    pub fn overlay_warning(&self, wishes: &Wishes) -> Option<String> {
        let scratches = &self.overlays.as_ref().filter(|_| wishes.overlays)?.scratches;
        let is_temporary =
            |word: &&str| scratches.iter().any(|it| it.is_temporary(Path::new(word)));
        if wishes.mentions("mv")
            && let Some(path) = wishes.words().find(is_temporary)
        {
            return Some(format!(
                "In the sandbox, what is moved to {path} is lost when Wrench ends, and what was \
                 there before moves only as a link; copy instead"
            ));
        }
        let is_link = |word: &&str| {
            !word.ends_with(['/', '.'])
                && scratches.iter().any(|it| it.is_linked_folder(Path::new(word)))
        };
        let folder = wishes.words().find(is_link)?;
        let skips_links = ["find", "cp", "du", "tar", "rsync"].iter().any(|it| wishes.mentions(it));
        skips_links.then(|| {
            format!(
                "In the sandbox, {folder} is a link; write {folder}/. to walk or copy what it holds"
            )
        })
    }

    /// Protects every repository in the workspace. `absent` are the protected git settings that do not exist.
    pub fn guard_git(
        &mut self,
        workspace: &Path,
        plan: &mut Plan,
        absent: Vec<PathBuf>,
        wishes: &Wishes,
    ) -> Review {
        let store = self.store(plan);
        let own_folders: Vec<PathBuf> =
            store.iter().cloned().chain([self.caches.folder()]).collect();
        let search = self.searches.entry(workspace.to_owned()).or_default().clone();
        let mut review = Review::begin(search, workspace, plan, &own_folders);
        review.absent.extend(absent);
        // A draft is a link, which a copy of the repository would hold in place of its config.
        if wishes.git_drafts
            && (wishes.mentions("git") || wishes.mentions("gh"))
            && !COPIERS.iter().any(|program| wishes.mentions(program))
            && let Some(store) = store
        {
            let is_config = |path: &&PathBuf| {
                path.ends_with("config")
                    && path.with_file_name("HEAD").exists()
                    && !plan.protected.iter().any(|it| it != *path && path.starts_with(it))
                    && !plan.hidden.iter().any(|it| path.starts_with(it))
                    && plan.writable.iter().any(|it| path.starts_with(it))
            };
            let configs = plan.protected.iter().filter(is_config);
            review.drafts = configs.filter_map(|it| Draft::new(it, &plan.temp, &store)).collect();
            plan.substitutes.links = review.drafts.iter().map(Draft::link).collect();
        }
        review
    }

    /// Adds overlays and caches to the plan. Returns the variables that lead to them.
    pub fn furnish(
        &mut self,
        plan: &mut Plan,
        env: &Environment,
        wishes: &Wishes,
    ) -> BTreeMap<OsString, OsString> {
        let has_overlays = wishes.overlays && self.store(plan).is_some();
        if has_overlays && self.overlays.is_none() {
            self.overlays = self.make_overlays(plan);
        }
        let user = User { places: &self.places, env };
        let mut variables =
            if wishes.caches { self.caches.offer(&user, plan) } else { BTreeMap::new() };
        let Some(overlays) = self.overlays.as_mut().filter(|_| has_overlays) else {
            return variables;
        };
        let originals = &overlays.originals;
        if plan.writable.iter().chain(&plan.hidden).any(|root| originals.starts_with(root)) {
            return variables;
        }
        let uses_cargo = wishes.mentions("cargo") || plan.cwd.join("Cargo.toml").exists();
        if wishes.caches && self.caches.cover_cargo(&user, plan, originals, uses_cargo) {
            variables.remove(OsStr::new("CARGO_HOME"));
        }
        for scratch in &mut overlays.scratches {
            scratch.cover(plan, self.places.project());
        }
        plan.substitutes.originals = Some(originals.clone());
        variables
    }

    fn make_overlays(&mut self, plan: &Plan) -> Option<Overlays> {
        let store = self.store(plan)?;
        let covered = [("cache", self.places.home.join(".cache")), ("tmp", PathBuf::from("/tmp"))];
        let covered: Vec<(&str, PathBuf)> = covered
            .into_iter()
            .filter_map(|(name, place)| Some((name, resolve(&place).ok()?)))
            .filter(|(_, place)| place.is_dir())
            .collect();
        let mut avoided = plan.writable.clone();
        avoided.push(self.places.project().clone());
        avoided.extend(covered.iter().map(|(_, place)| place.clone()));
        let originals = originals_folder(&self.places.wrench_home, &avoided)?;
        let scratch = |(name, place)| {
            Scratch::new(place, store.join("scratch").join(name), originals.join(name))
        };
        let scratches = covered.into_iter().map(scratch).collect();
        Some(Overlays { originals, scratches })
    }

    /// None if the command could change it, and so choose what Wrench mounts.
    fn store(&mut self, plan: &Plan) -> Option<PathBuf> {
        let base = plan.temp.parent()?;
        if plan.writable.iter().any(|root| base.starts_with(root)) {
            return None;
        }
        if self.store.is_none() {
            let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
            let mut builder = tempfile::Builder::new();
            let store = builder.prefix("wrench-").permissions(private).tempdir_in(base);
            self.store = store.ok();
            watchdog::remove_after_death(self.store.as_ref()?.path());
        }
        Some(self.store.as_ref()?.path().to_owned())
    }
}
