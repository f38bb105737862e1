//! Adding, updating and removing bundles. Nothing changes until the lock file is rewritten.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    process::Stdio,
};

use super::{
    Composer,
    composition::Layer,
    lock::{Entry, Lock, SHIPPED, tree, tree_hash},
    patch::Patch,
    shipped::{shipped_bundle, shipped_bundles},
};
use crate::{
    agent::{Approval, ApprovalKind, Authority, approver},
    files::{self, state},
    kernel::{Error, Result, bail, error, text},
    script::Root,
};

/// A bundle that has been fetched and checked, but is not yet installed.
/// The bundles of the first release. A later one gives way to an installed bundle of its name.
const RESERVED: [&str; 7] =
    ["avalanche", "base", "create", "discipline", "ledger", "memory", "tour"];

struct Candidate {
    entry: Entry,
    version: String,
    staged: Option<tempfile::TempDir>,
}

fn is_git(source: &str) -> bool {
    source.contains("://")
        || source.split_once(':').is_some_and(|(host, _)| host.contains('@') && !host.contains('/'))
}

/// A source and a ref, as the lock file keeps them.
fn parse(composer: &Composer, given: &str) -> Result<(String, Option<String>)> {
    let folder = composer.app.runtime.sandbox.resolve(given)?;
    let (address, reference) =
        given.split_once('#').map_or((given, None), |(address, it)| (address, Some(it.to_owned())));
    if given.starts_with('-')
        || reference.as_ref().is_some_and(|it| it.is_empty() || it.starts_with('-'))
    {
        bail!(Invalid, "`{given}` is not a source that can be installed");
    }
    Ok(match address.strip_prefix("github:") {
        _ if shipped_bundle(given).is_some() => (SHIPPED.to_owned(), Some(given.to_owned())),
        Some(repository) if repository.split('/').filter(|it| !it.is_empty()).count() == 2 => {
            (format!("https://github.com/{}.git", repository.trim_end_matches(".git")), reference)
        }
        Some(_) => bail!(Invalid, "write github:OWNER/REPO, with an optional #REF"),
        None if is_git(address) => (address.to_owned(), reference),
        None if folder.is_dir() && folder.join("HEAD").is_file() => {
            (format!("file://{}", folder.display()), None)
        }
        None if folder.is_dir() => (folder.display().to_string(), None),
        None if reference.is_some() && Path::new(address).is_dir() => (
            format!("file://{}", composer.app.runtime.sandbox.resolve(address)?.display()),
            reference,
        ),
        None => bail!(
            NotFound,
            "`{given}` is no folder, git URL or shipped bundle{}",
            text::suggest(given, shipped_bundles())
        ),
    })
}

/// Runs git with no hooks, filters or prompts.
async fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = tokio::process::Command::new("git");
    command.args([
        "-c",
        "core.hooksPath=/dev/null",
        "-c",
        "protocol.ext.allow=never",
        "-c",
        "core.autocrlf=false",
    ]);
    command.args(arguments).current_dir(folder).stdin(Stdio::null()).kill_on_drop(true);
    command
        .env("GIT_TERMINAL_PROMPT", "0")
        .env("GIT_LFS_SKIP_SMUDGE", "1")
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE");
    let output =
        command.output().await.map_err(|cause| error!(Failed, "cannot run git: {cause}"))?;
    if !output.status.success() {
        bail!(Failed, "git {}: {}", arguments[0], String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

async fn clone(url: &str, reference: Option<&str>, into: &Path) -> Result<String> {
    git(into, &["clone", "--quiet", "--no-checkout", "--", url, "."]).await?;
    let reference = reference.unwrap_or("HEAD");
    for name in [format!("origin/{reference}^{{commit}}"), format!("{reference}^{{commit}}")] {
        if let Ok(commit) = git(into, &["rev-parse", "--verify", "--quiet", &name]).await {
            return git(into, &["checkout", "--quiet", "--detach", &commit]).await.map(|_| commit);
        }
    }
    bail!(NotFound, "{url} has no branch, tag or commit `{reference}`")
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let from = files::resolve(from)?;
    for name in tree(&from)? {
        let path = files::resolve(&from.join(&name))?;
        if !path.starts_with(&from) {
            bail!(Denied, "{} is a link that leads out of the bundle", name.display());
        }
        state::write(
            &to.join(&name),
            &std::fs::read(&path).map_err(|cause| Error::io(&path, cause))?,
        )?;
    }
    Ok(())
}

fn wrench_home(composer: &Composer) -> &Path {
    &composer.app.runtime.sandbox.places.wrench_home
}

async fn fetch(composer: &Composer, mut entry: Entry) -> Result<Candidate> {
    let scratch = || {
        tempfile::Builder::new()
            .prefix("wrench-")
            .tempdir()
            .map_err(|cause| Error::io(&std::env::temp_dir(), cause))
    };
    let (root, staged) = if entry.source == SHIPPED {
        let name = entry.r#ref.take().unwrap_or(entry.name.clone());
        (
            shipped_bundle(&name)
                .ok_or_else(|| error!(NotFound, "this Wrench does not ship `{name}`"))?,
            None,
        )
    } else {
        let checkout = scratch()?;
        let staged = scratch()?;
        if is_git(&entry.source) {
            entry.commit =
                Some(clone(&entry.source, entry.r#ref.as_deref(), checkout.path()).await?);
        }
        let from = if is_git(&entry.source) { checkout.path() } else { Path::new(&entry.source) };
        if !from.join(super::patch::MANIFEST).is_file() {
            bail!(
                NotFound,
                "{} has no bundle.toml at its top, so it is not a bundle; `wrench plugin new` shows one",
                entry.source
            );
        }
        copy(from, staged.path())?;
        entry.hash = Some(tree_hash(staged.path(), |_| true)?);
        (Root::Folder(files::resolve(staged.path())?), Some(staged))
    };
    let source = entry.source.clone();
    let patch = Patch::manifest(&root).map_err(|error| Error {
        place: error.place.map(|it| it.replace(&root.describe(""), &format!("{source}/"))),
        ..error
    })?;
    let bundle =
        patch.bundle.clone().ok_or_else(|| error!(Invalid, "the manifest has no [bundle]"))?;
    if source != SHIPPED && RESERVED.contains(&bundle.name.as_str()) {
        bail!(Exists, "Wrench ships a bundle named `{}`; give this one another name", bundle.name);
    }

    let mut before = composer.composition();
    before.rows.retain(|row| row.layer() != bundle.name);
    let survey = composer
        .survey(
            &before,
            &[Layer { name: bundle.name.clone(), root, patch: Ok(patch.clone()), fence: None }],
        )
        .await;
    survey
        .strays
        .into_iter()
        .chain(survey.plugins.into_iter().filter_map(|(_, plugin)| plugin.err()))
        .next()
        .map_or(Ok(()), Err)?;
    if patch.mcp.is_empty()
        && !patch.row.iter().any(|row| row.plugin.is_some() && row.disabled != Some(true))
    {
        bail!(
            Invalid,
            "the bundle `{}` would mount nothing; give it a [[row]] with an `id` and a `plugin`",
            bundle.name
        );
    }
    Ok(Candidate {
        entry: Entry { name: bundle.name, granted: survey.asks, ..entry },
        version: bundle.version,
        staged,
    })
}

async fn agree(
    composer: &Composer,
    verb: &str,
    Candidate { entry, .. }: &Candidate,
    granted: &[String],
) -> Result<()> {
    let new: Vec<&str> =
        entry.granted.iter().filter(|ask| !granted.contains(ask)).map(String::as_str).collect();
    if new.is_empty() || entry.source == SHIPPED {
        return Ok(());
    }
    let takes_keys = new.iter().any(|ask| ask.ends_with("may: input"));
    let approval = Approval {
        kind: ApprovalKind::Plugin,
        subject: entry.name.clone(),
        title: format!("{verb} the bundle `{}`", entry.name),
        detail: format!("from {}", entry.source),
        reason: Some(new.join("; ")),
        plugin: "wrench".into(),
        authority: if takes_keys { Authority::PromptInAnyMode } else { Authority::Flag },
        prefix: None,
    };
    approver::approve(&composer.app.runtime, approval).await.map(drop)
}

/// Puts `entry` in the lock file under `name`, or takes that name out, and clears away other versions.
fn commit(
    composer: &Composer,
    name: &str,
    entry: Option<Entry>,
    staged: Option<&Path>,
) -> Result<()> {
    let home = wrench_home(composer);
    state::make_folder(home)?;
    let guard = std::fs::File::open(home).and_then(|folder| folder.lock().map(|()| folder));
    let _guard = guard.map_err(|cause| Error::io(home, cause))?;
    let mut lock = Lock::read(home)?;
    let kept = entry.as_ref().map(|entry| entry.folder(home));
    if let Some((staged, folder)) = staged.zip(kept.as_ref()) {
        std::fs::remove_dir_all(folder).ok();
        copy(staged, folder).inspect_err(|_| drop(std::fs::remove_dir_all(folder)))?;
    }
    let position = lock.bundle.iter().position(|it| it.name == name);
    lock.bundle
        .splice(position.map_or(lock.bundle.len()..lock.bundle.len(), |at| at..at + 1), entry);
    lock.write(home)?;
    let versions = home.join("installed").join(name);
    let old: Vec<PathBuf> =
        versions.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
    old.iter()
        .filter(|path| Some(*path) != kept.as_ref())
        .for_each(|path| drop(std::fs::remove_dir_all(path)));
    versions.ancestors().take(2).for_each(|folder| drop(std::fs::remove_dir(folder)));
    Ok(())
}

fn installed(composer: &Composer, name: &str) -> Result<Entry> {
    let lock = Lock::read(wrench_home(composer))?;
    let unknown = || {
        error!(
            NotFound,
            "no bundle `{name}` is installed{}",
            text::suggest(name, lock.bundle.iter().map(|it| &it.name))
        )
    };
    lock.bundle.iter().find(|it| it.name == name).cloned().ok_or_else(unknown)
}

fn summary(verb: &str, Candidate { entry, version, .. }: &Candidate) -> String {
    let commit = entry
        .commit
        .as_ref()
        .map_or(String::new(), |commit| format!(" at {}", text::head(commit, 12)));
    let scope = if entry.profiles.is_empty() {
        "all profiles".to_owned()
    } else {
        entry.profiles.join(", ")
    };
    let rights = if entry.granted.is_empty() {
        "  it needs no rights".to_owned()
    } else {
        format!("  {}", entry.granted.join("\n  "))
    };
    format!("{verb} {} {version}{commit}, for {scope}\n{rights}", entry.name)
}

/// Each of these returns what to tell the user.
pub async fn add(composer: &Composer, given: &str, profile: Option<String>) -> Result<String> {
    let (source, r#ref) = parse(composer, given)?;
    let mut candidate = fetch(
        composer,
        Entry { source, r#ref, profiles: profile.into_iter().collect(), ..Entry::default() },
    )
    .await?;
    let name = candidate.entry.name.clone();
    let old = installed(composer, &name).ok();
    if let Some(old) = &old {
        if old.source != candidate.entry.source {
            bail!(
                Exists,
                "`{name}` is already installed from {}; first run: wrench plugin remove {name}",
                old.source
            );
        }
        let profiles = &mut candidate.entry.profiles;
        let both: BTreeSet<String> = old.profiles.iter().chain(&*profiles).cloned().collect();
        *profiles = if old.profiles.is_empty() || profiles.is_empty() {
            Vec::new()
        } else {
            both.into_iter().collect()
        };
    }
    agree(composer, "install", &candidate, &old.map_or(Vec::new(), |old| old.granted)).await?;
    commit(
        composer,
        &name,
        Some(candidate.entry.clone()),
        candidate.staged.as_ref().map(tempfile::TempDir::path),
    )?;
    Ok(summary("installed", &candidate))
}

pub fn names(composer: &Composer) -> Result<Vec<String>> {
    Ok(Lock::read(wrench_home(composer))?.bundle.into_iter().map(|entry| entry.name).collect())
}

/// `show` gets the changes before anything is asked.
pub async fn update(composer: &Composer, name: &str, show: impl Fn(String)) -> Result<String> {
    let old = installed(composer, name)?;
    let candidate = fetch(composer, old.clone()).await?;
    if candidate.entry.name != name {
        bail!(
            Conflict,
            "{} now holds the bundle `{}`; remove `{name}`, and add that",
            old.source,
            candidate.entry.name
        );
    }
    if (&candidate.entry.hash, &candidate.entry.commit) == (&old.hash, &old.commit)
        && old.root(wrench_home(composer)).is_ok()
    {
        return Ok(format!("{name} is up to date"));
    }
    let staged = candidate.staged.as_ref().map(tempfile::TempDir::path);
    if let Some(new) = staged {
        show(changes(&old.folder(wrench_home(composer)), new));
    }
    agree(composer, "update", &candidate, &old.granted).await?;
    commit(composer, name, Some(candidate.entry.clone()), staged)?;
    Ok(summary("updated", &candidate))
}

fn changes(old: &Path, new: &Path) -> String {
    let names: BTreeSet<PathBuf> =
        [old, new].into_iter().flat_map(|folder| tree(folder).unwrap_or_default()).collect();
    let change = |name: PathBuf| {
        let [before, after] = [old, new].map(|folder| {
            String::from_utf8_lossy(&std::fs::read(folder.join(&name)).unwrap_or_default())
                .into_owned()
        });
        (before != after)
            .then(|| format!("--- {}\n{}", name.display(), text::diff(&before, &after)))
    };
    names.into_iter().filter_map(change).collect()
}

pub fn remove(composer: &Composer, name: &str, profile: Option<&str>) -> Result<String> {
    let mut entry = installed(composer, name)?;
    if let Some(profile) = profile {
        if !entry.profiles.iter().any(|it| it == profile) {
            bail!(
                Invalid,
                "`{name}` was not added for `{profile}` in particular; remove it without --profile"
            );
        }
        entry.profiles.retain(|it| it != profile);
    }
    commit(
        composer,
        name,
        (profile.is_some() && !entry.profiles.is_empty()).then_some(entry),
        None,
    )?;
    Ok(format!("removed {name}"))
}
