//! Turns an actor's rights into a command that is ready to start, confined to them.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    rc::Rc,
};

use super::{
    Actor, PermissionMode, Rights, Sandbox,
    closed_folders::{may_exist, require_open},
    command_files::Wishes,
    confine::{Backend, Description, Loopback, Plan, Substitutes},
    git, git_guard,
    git_review::refuse,
    rights::Region,
};
use crate::{
    files::state,
    kernel::{Result, bail, error, off_thread},
    process::{Launch, Repair},
};

/// What any program needs to read in order to run.
const SYSTEM: [&str; 11] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix", "/proc", "/sys"];
const BASIC_VARIABLES: [&str; 8] =
    ["PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TERM", "TZ"];

/// Each one costs a mount.
const MAX_MATCHED_SECRETS: usize = 2000;

/// How far a command may go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Confined,
    /// Anywhere but protected places and secrets: the most that `--yes` can grant.
    Wide,
    Unconfined,
}

/// A command, as its caller asks for it.
pub struct Invocation<'a> {
    pub program: &'a Path,
    pub arguments: &'a [String],
    pub cwd: &'a Path,
    pub variables: &'a BTreeMap<String, String>,
    pub null_input: bool,
    /// The path of the pseudo-terminal that it will run on.
    pub terminal: Option<&'a Path>,
    /// From `Sandbox::match_secrets`.
    pub matched_secrets: &'a [PathBuf],
    /// From `proxied_loopback`, if the caller serves the command a proxy.
    pub proxied: Option<&'a Rc<Loopback>>,
    /// It lasts as long as the session, so what changes in git meanwhile is more likely the user's doing.
    pub is_server: bool,
}

/// The places that a command may not change, though they lie where it may write.
struct Protected {
    existing: Vec<PathBuf>,
    /// Git settings that do not exist, and so cannot be made read-only.
    absent: Vec<PathBuf>,
}

impl Sandbox {
    fn confiner(&self) -> Result<&dyn Backend, String> {
        if self.settings().confine == Some(false) {
            return Err("`confine = false` is set under [sandbox]".to_owned());
        }
        self.backends.choose(self.settings().basic == Some(true))
    }

    /// How commands are confined on this machine, or why there is none.
    pub fn confinement(&self) -> Result<Description, String> {
        self.confiner().map(Backend::describe)
    }

    /// The file that a program's name stands for. The caller's own PATH has no say in it.
    pub fn locate(&self, program: &str) -> Result<PathBuf> {
        if program.contains('/') {
            return Ok(self.places.expand(&self.places.workspace, program));
        }
        let executable = |path: &PathBuf| {
            path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
        };
        let found =
            self.search_path().into_iter().map(|folder| folder.join(program)).find(executable);
        found.ok_or_else(|| error!(NotFound, "there is no program `{program}` on PATH"))
    }

    pub(super) fn search_path(&self) -> Vec<PathBuf> {
        let path =
            self.env.get("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".to_owned());
        std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
    }

    /// The files that the patterns among the secrets stand for now. The kernel can hide only paths.
    pub async fn match_secrets(&self, actor: &Actor, reach: Reach) -> Result<Vec<PathBuf>> {
        let patterns = self.patterns_hidden_from(actor);
        if patterns.is_empty() || reach == Reach::Unconfined {
            return Ok(Vec::new());
        }
        let found = off_thread(move |cancel| Ok(patterns.find(&|| cancel.is_cancelled()))).await?;
        if found.len() > MAX_MATCHED_SECRETS {
            bail!(
                Limit,
                "`secrets` under [sandbox] matches {} files, and {MAX_MATCHED_SECRETS} can be hidden \
                 from a command; name their folders instead",
                found.len()
            );
        }
        Ok(found)
    }

    pub fn launch(&self, actor: &Actor, reach: Reach, command: &Invocation<'_>) -> Result<Launch> {
        let &Invocation {
            program,
            arguments,
            cwd,
            variables,
            null_input,
            matched_secrets,
            proxied,
            ..
        } = command;
        if reach != Reach::Confined && !actor.rights.may_leave_sandbox() {
            bail!(Denied, "a test of attached source runs nothing outside the sandbox");
        }
        if !cwd.is_dir() {
            bail!(NotFound, "the folder {} does not exist", cwd.display());
        }
        let declared = &actor.rights.declared;
        let wanted = |name: &str| {
            declared.exec.is_session()
                || BASIC_VARIABLES.contains(&name)
                || declared.env.iter().any(|it| it == name)
        };
        let inherited = self.env.for_child(wanted).into_iter().chain([("PWD".into(), cwd.into())]);
        let given = variables.iter().map(|(name, value)| (name.into(), value.into()));
        let mut launch = Launch {
            program: program.to_owned(),
            arguments: arguments.to_vec(),
            cwd: cwd.to_owned(),
            variables: inherited.chain(given).collect(),
            null_input,
            terminal: None,
            confine: None,
            warning: None,
            repairs: Vec::new(),
        };
        if reach == Reach::Unconfined {
            return Ok(launch);
        }
        let confiner =
            self.confiner().map_err(|why| error!(Denied, "commands cannot be confined: {why}"))?;
        let mut writable = self.writable_for(actor, reach)?;
        let Protected { existing: protected, absent } = self.protected_within(actor, &writable);
        let is_protected = |root: &PathBuf| protected.iter().any(|place| root.starts_with(place));
        writable.retain(|root| *root == actor.rights.data || !is_protected(root));
        let mut hidden = self.hidden_from(actor);
        hidden.extend_from_slice(matched_secrets);
        hidden.retain(|path| may_exist(path));
        require_open(hidden.iter().chain(&protected))?;
        let mut plan = Plan {
            writable,
            protected,
            hidden,
            substitutes: Substitutes::default(),
            readable: self.readable_for(&actor.rights, program),
            network: self.shares_network(actor, reach),
            proxied: proxied.cloned(),
            temp: self.temp()?,
            cwd: cwd.to_owned(),
            null_input,
            terminal: command.terminal.map(Path::to_owned),
        };
        self.add_files(actor, reach, command, absent, &mut plan, &mut launch);
        let confinement = confiner
            .confine(&plan)
            .map_err(|cause| error!(Failed, "cannot confine the command: {cause}"))?;
        if declared.exec.is_session() && actor.may_change() {
            git_guard::add(self, &plan, &confinement.sealed_folders, &mut launch.variables);
        }
        launch.variables.insert("TMPDIR".into(), plan.temp.into());
        launch.wrap(&confinement.wrapper);
        let confine = confinement.enter.map(|enter| self.limits().after(enter));
        // First, so that git's settings are reviewed as they were put back.
        launch.repairs.splice(..0, confinement.repair);
        Ok(Launch { confine, ..launch })
    }

    /// Guards the workspace's repositories, and gives the session's commands a `/tmp` and caches.
    fn add_files(
        &self,
        actor: &Actor,
        reach: Reach,
        command: &Invocation<'_>,
        absent: Vec<PathBuf>,
        plan: &mut Plan,
        launch: &mut Launch,
    ) {
        let can_substitute = self.confiner().is_ok_and(Backend::can_substitute);
        let as_session = actor.rights.declared.exec.is_session() && self.ceiling.folder.is_none();
        let is_ordinary = as_session && reach == Reach::Confined;
        let wishes = Wishes {
            program: command.program,
            arguments: command.arguments,
            overlays: is_ordinary && can_substitute && actor.mode != PermissionMode::Full,
            caches: is_ordinary && actor.may_change(),
            git_drafts: as_session && can_substitute,
        };
        let mut files = self.command_files.borrow_mut();
        // A plugin whose rights name a hook or setting outright is meant to change it.
        let names_git = !actor.rights.declared.exec.is_session()
            && whole_roots(&actor.rights.write).iter().any(|root| git::is_control_file(root));
        let notes = self.review_notes.clone();
        let review: Option<Repair> = if names_git {
            Some(Box::new(move || notes.borrow_mut().extend(refuse(&absent))))
        } else if actor.may_change() && actor.mode != PermissionMode::Full {
            let review = files.guard_git(&self.places.workspace, plan, absent, &wishes);
            Some(Box::new(move || notes.borrow_mut().extend(review.finish())))
        } else {
            None
        };
        launch.repairs.extend(review.filter(|_| !command.is_server));
        let mut variables = files.furnish(plan, &self.env, &wishes);
        variables.retain(|name, _| !command.variables.keys().any(|given| name == given.as_str()));
        launch.variables.extend(variables);
        launch.warning = files.overlay_warning(&wishes);
    }

    fn writable_for(&self, actor: &Actor, reach: Reach) -> Result<Vec<PathBuf>> {
        let rights = &actor.rights;
        let as_session = rights.declared.exec.is_session();
        let mut writable = match reach {
            _ if !actor.may_change() => Vec::new(),
            Reach::Wide => vec!["/".into()],
            _ if as_session || rights.declared.write.is_session() => self.writable(),
            _ => whole_roots(&rights.write),
        };
        if !as_session {
            state::make_folder(&rights.data)?;
            writable.push(rights.data.clone());
        }
        writable.retain(|path| path.exists() && self.ceiling.admits(path));
        Ok(writable)
    }

    fn protected_within(&self, actor: &Actor, writable: &[PathBuf]) -> Protected {
        let rights = &actor.rights;
        let named =
            if rights.declared.exec.is_session() { Vec::new() } else { whole_roots(&rights.write) };
        let is_named = |place: &Path| named.iter().any(|root| root.starts_with(place));
        let overlaps = |place: &Path, root: &Path| {
            place.starts_with(root) || root.starts_with(place) && root != rights.data
        };
        let mut places =
            if actor.mode == PermissionMode::Full { Vec::new() } else { self.protected() };
        places
            .retain(|place| !is_named(place) && writable.iter().any(|root| overlaps(place, root)));
        // A plugin that names its programs may clear up after a worktree. The model's commands run as the session.
        if !rights.declared.exec.is_session() {
            let stale = git::stale_records(&self.places, self.repository.as_deref());
            places.retain(|place| !stale.iter().any(|record| place.starts_with(record)));
        }
        // Only what exists can be made read-only. An absent .wrench is untrusted if a command makes it.
        for place in places.iter().filter(|place| !place.exists()) {
            let is_hooks = place.ends_with("hooks") && place.with_file_name("config").exists();
            if is_hooks || *place == self.places.wrench_home || self.is_loaded_folder(place) {
                state::make_folder(place).ok();
            }
        }
        let (existing, mut absent): (Vec<_>, Vec<_>) =
            places.into_iter().partition(|it| may_exist(it));
        absent.retain(|place| git::is_control_file(place));
        Protected { existing, absent }
    }

    /// None for everything.
    fn readable_for(&self, rights: &Rights, program: &Path) -> Option<Vec<PathBuf>> {
        let reads_all = rights.reads_as_session() && self.ceiling.folder.is_none();
        if rights.declared.exec.is_session() || reads_all {
            return None;
        }
        let mut readable = [whole_roots(&rights.read), whole_roots(&rights.write)].concat();
        readable.retain(|path| self.ceiling.admits(path));
        readable.extend(self.toolchains());
        readable.push(program.to_owned());
        Some(readable)
    }

    fn shares_network(&self, actor: &Actor, reach: Reach) -> bool {
        if !actor.rights.declared.exec.is_session() {
            return actor.rights.reaches_every_host();
        }
        let is_allowed = actor.may_change() && self.settings().network == Some(true);
        self.ceiling.network && (reach == Reach::Wide || is_allowed)
    }

    /// Where the proxy of this actor's command must listen. None if it gets no proxy.
    pub fn proxied_loopback(&self, actor: &Actor, reach: Reach) -> Result<Option<Rc<Loopback>>> {
        let is_proxied = self.ceiling.proxy
            && reach == Reach::Confined
            && actor.mode == PermissionMode::Workspace
            && actor.may_change()
            && actor.rights.declared.net.is_session()
            && !self.shares_network(actor, reach);
        let Some(confiner) = self.confiner().ok().filter(|_| is_proxied) else { return Ok(None) };
        confiner
            .proxied_loopback()
            .map_err(|cause| error!(Failed, "cannot make a network for the command: {cause}"))
    }

    fn is_loaded_folder(&self, place: &Path) -> bool {
        place.ends_with(".wrench")
            && self.mounted.borrow().iter().any(|path| path.starts_with(place))
    }

    /// Where programs and their libraries live.
    fn toolchains(&self) -> Vec<PathBuf> {
        let Self { places, .. } = self;
        let holds_work = |path: &PathBuf| {
            [&places.home, &places.workspace, &places.wrench_home]
                .iter()
                .any(|it| it.starts_with(path))
        };
        let installs = self.search_path().into_iter().flat_map(|bin| {
            let beside = ["lib", "libexec", "versions"].map(|name| bin.with_file_name(name));
            beside.into_iter().chain([bin])
        });
        let personal = [".rustup", ".pyenv/version", ".tool-versions", ".gitconfig", ".config/git"]
            .map(|name| places.home.join(name));
        let standard = SYSTEM.iter().map(PathBuf::from);
        standard.chain(installs.chain(personal).filter(|path| !holds_work(path))).collect()
    }
}

/// A glob cannot be put to the kernel, so commands do not get what a glob grants.
fn whole_roots(regions: &[Region]) -> Vec<PathBuf> {
    regions.iter().filter(|it| it.glob.is_none()).map(|it| it.root.clone()).collect()
}
