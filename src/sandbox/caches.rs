//! Lasting caches for package managers, so that a command needs no write to the user's own.
//!
//! Each workspace has its own: what a hostile repository leaves in a cache must not reach another's build.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

use super::{
    Environment, Places,
    confine::{Overlay, Plan},
    overlays::{can_cover, link, names_in, unlink},
};
use crate::files::{DirEntryRef, resolve, state};

struct Cache {
    variable: &'static str,
    /// Where the user's own is, under the home, unless the variable says otherwise.
    usual: &'static str,
    name: &'static str,
}

const CACHES: [Cache; 9] = [
    Cache { variable: "XDG_CACHE_HOME", usual: ".cache", name: "xdg" },
    Cache { variable: "PIP_CACHE_DIR", usual: ".cache/pip", name: "pip" },
    Cache { variable: "UV_CACHE_DIR", usual: ".cache/uv", name: "uv" },
    Cache { variable: "npm_config_cache", usual: ".npm", name: "npm" },
    Cache { variable: "YARN_CACHE_FOLDER", usual: ".cache/yarn", name: "yarn" },
    Cache { variable: "GOCACHE", usual: ".cache/go-build", name: "go-build" },
    Cache { variable: "GOPATH", usual: "go", name: "go" },
    Cache { variable: "GOMODCACHE", usual: "go/pkg/mod", name: "go/pkg/mod" },
    Cache { variable: "CARGO_HOME", usual: ".cargo", name: "cargo" },
];

/// What tools install in the XDG cache, and would not find again in an empty one.
const INSTALLED: [&str; 6] =
    ["ms-playwright", "Cypress", "huggingface", "torch", "pypoetry/virtualenvs", "node/corepack"];

pub struct Caches {
    /// Commands cannot write here, and so cannot swap a folder in it for a link.
    root: PathBuf,
    is_linked: bool,
    is_cargo_linked: bool,
}

/// The user's side of things.
pub struct User<'a> {
    pub places: &'a Places,
    pub env: &'a Environment,
}

impl User<'_> {
    fn folder(&self, variable: &str) -> PathBuf {
        let named = self.env.get(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let usual = CACHES.iter().find(|it| it.variable == variable).map_or("", |it| it.usual);
        let path = named.unwrap_or_else(|| self.places.home.join(usual));
        resolve(&path).unwrap_or(path)
    }

    /// A `GOPROXY` that first tries the modules that the user has already.
    fn go_proxy(&self) -> Option<String> {
        let modules = match self.env.get("GOMODCACHE") {
            Some(folder) => PathBuf::from(folder),
            None => self.folder("GOPATH").join("pkg/mod"),
        };
        let downloads = Some(modules.join("cache/download")).filter(|it| it.is_dir())?;
        let stored = || {
            let text = std::fs::read_to_string(self.places.home.join(".config/go/env")).ok()?;
            text.lines().find_map(|line| line.strip_prefix("GOPROXY=")).map(str::to_owned)
        };
        let chosen = self.env.get("GOPROXY").filter(|it| !it.is_empty()).or_else(stored);
        let rest = chosen.unwrap_or_else(|| "https://proxy.golang.org,direct".to_owned());
        Some(format!("{},{rest}", url::Url::from_file_path(downloads).ok()?))
    }
}

impl Caches {
    pub fn new(places: &Places) -> Self {
        let hash = Sha256::digest(places.project().as_os_str().as_encoded_bytes());
        let root = places.wrench_home.join("caches").join(hex::encode(&hash[..8]));
        Self { root, is_linked: false, is_cargo_linked: false }
    }

    /// The real path of the folder that holds them all.
    pub fn folder(&self) -> PathBuf {
        resolve(&self.root).unwrap_or_else(|_| self.root.clone())
    }

    /// Lets the command write the caches. Returns the variables that lead to them.
    pub fn offer(&mut self, user: &User<'_>, plan: &mut Plan) -> BTreeMap<OsString, OsString> {
        let mut variables = BTreeMap::new();
        let tools = self.root.join("tools");
        let Ok(tools) = state::make_folder(&tools).and_then(|()| resolve(&tools)) else {
            return variables;
        };
        for cache in &CACHES {
            let real = user.folder(cache.variable);
            if !plan.writable.iter().any(|root| real.starts_with(root)) {
                variables.insert(cache.variable.into(), tools.join(cache.name).into());
            }
        }
        if variables.contains_key(&OsString::from("GOMODCACHE")) {
            variables.extend(user.go_proxy().map(|proxy| ("GOPROXY".into(), proxy.into())));
        }
        if !self.is_linked {
            self.is_linked = true;
            link_settings(user, &tools);
        }
        plan.writable.push(tools);
        variables
    }

    /// Where the user has crates already, lets cargo add to them under the same paths. With another `CARGO_HOME` it
    /// would fetch each again, and rebuild each whenever the user and the agent take turns.
    ///
    /// Linking them takes a while, and so waits until cargo `is_needed`. Returns whether cargo can keep its home.
    pub fn cover_cargo(
        &mut self,
        user: &User<'_>,
        plan: &mut Plan,
        originals: &Path,
        is_needed: bool,
    ) -> bool {
        let home = user.folder("CARGO_HOME");
        if !home.join("registry").is_dir() || !can_cover(plan, &home) {
            return false;
        }
        if !is_needed && !self.is_cargo_linked {
            return true;
        }
        for part in ["registry", "git"] {
            let place = home.join(part);
            let own = self.root.join(format!("cargo-{part}"));
            let original = originals.join(format!("cargo-{part}"));
            let holds_root = plan.writable.iter().any(|root| root.starts_with(&place));
            let is_made = [&place, &own].iter().all(|it| state::make_folder(it).is_ok());
            if holds_root || !is_made || place.is_symlink() || !can_cover(plan, &place) {
                continue;
            }
            if !self.is_cargo_linked {
                link_tree(&place, &own, &original, Path::new(""));
            }
            let overlay = Overlay { place, own, original, kept: Vec::new(), allows_sockets: false };
            plan.substitutes.overlays.push(overlay);
        }
        self.is_cargo_linked = true;
        true
    }
}

/// Links what tools expect to find beside their caches.
fn link_settings(user: &User<'_>, tools: &Path) {
    let groups = [
        ("XDG_CACHE_HOME", "xdg", INSTALLED.as_slice()),
        ("CARGO_HOME", "cargo", &["config.toml", "config", "bin"]),
    ];
    for (variable, own, names) in groups {
        let real = user.folder(variable);
        for name in names {
            let path = tools.join(own).join(name);
            let target = real.join(name);
            if !target.exists() {
                unlink(&path, &target);
            } else if DirEntryRef::make(&path, 0o700).is_ok() {
                link(&path, &target);
            }
        }
    }
}

/// Repeats the folders below `place` in `own`, with a link for each file and for each whole package.
fn link_tree(place: &Path, own: &Path, original: &Path, folder: &Path) {
    let depth = folder.iter().count();
    let holds_packages = match folder.iter().next().and_then(|name| name.to_str()) {
        Some("src" | "checkouts") => depth == 2,
        Some("db") => depth == 1,
        _ => false,
    };
    let mut unmatched = names_in(&own.join(folder));
    for entry in place.join(folder).read_dir().into_iter().flatten().flatten() {
        let path = folder.join(entry.file_name());
        let is_present = unmatched.remove(&entry.file_name());
        if !holds_packages && entry.file_type().is_ok_and(|it| it.is_dir()) {
            DirEntryRef::find(&own.join(&path)).and_then(|it| it.make_folder(0o700)).ok();
            link_tree(place, own, original, &path);
        } else if !is_present {
            link(&own.join(&path), &original.join(&path));
        }
    }
    for name in unmatched {
        let path = folder.join(name);
        unlink(&own.join(&path), &original.join(&path));
    }
}
