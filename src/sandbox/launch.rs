//! Turns an actor's rights into a command that is ready to start, confined to them.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use super::{
    Actor, PermissionMode, Sandbox,
    confine::{Confiner, Plan},
    git,
};
use crate::{
    files::state,
    kernel::{Result, bail, error},
    process::Launch,
};

/// What any program needs to read in order to run.
const SYSTEM: [&str; 11] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix", "/proc", "/sys"];
const BASIC_VARIABLES: [&str; 8] =
    ["PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TERM", "TZ"];

/// How far a command may go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Confined,
    /// Anywhere but protected places and secrets: the most that `--yes` can grant.
    Wide,
    Unconfined,
}

impl Sandbox {
    fn confiner(&self) -> Result<&Confiner, String> {
        if self.settings.borrow().confine == Some(false) {
            return Err("`confine = false` is set under [sandbox]".to_owned());
        }
        self.confiner.get_or_init(Confiner::probe).as_ref().map_err(Clone::clone)
    }

    /// What confinement leaves open on this machine, or why there is none.
    pub fn confinement(&self) -> Result<Vec<&'static str>, String> {
        self.confiner().map(Confiner::gaps)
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

    pub fn launch(
        &self,
        actor: &Actor,
        reach: Reach,
        (program, arguments): (&Path, &[String]),
        cwd: &Path,
        variables: &BTreeMap<String, String>,
        null_input: bool,
    ) -> Result<Launch> {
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
            confine: None,
            absent: Vec::new(),
        };
        if reach == Reach::Unconfined {
            return Ok(launch);
        }
        let confiner =
            self.confiner().map_err(|why| error!(Denied, "commands cannot be confined: {why}"))?;
        let (plan, absent) = self.plan(actor, reach, (program, cwd), null_input)?;
        let confine = confiner
            .prepare(&plan)
            .map_err(|cause| error!(Failed, "cannot confine the command: {cause}"))?;
        launch.variables.insert("TMPDIR".into(), plan.temp.into());
        Ok(Launch { confine: Some(confine), absent, ..launch })
    }

    fn plan(
        &self,
        actor: &Actor,
        reach: Reach,
        (program, cwd): (&Path, &Path),
        null_input: bool,
    ) -> Result<(Plan, Vec<PathBuf>)> {
        let rights = &actor.rights;
        let session = rights.declared.exec.is_session();
        // A glob cannot be put to the kernel, so children do not get what a glob grants.
        let roots = |regions: &[super::rights::Region]| -> Vec<PathBuf> {
            regions.iter().filter(|it| it.glob.is_none()).map(|it| it.root.clone()).collect()
        };
        let named = if session { Vec::new() } else { roots(&rights.write) };
        let mut writable = match reach {
            _ if !actor.may_change() => Vec::new(),
            Reach::Wide => vec!["/".into()],
            _ if session || rights.declared.write.is_session() => self.writable(),
            _ => named.clone(),
        };
        if !session {
            state::make_folder(&rights.data)?;
            writable.push(rights.data.clone());
        }
        writable.retain(|path| {
            path.exists() && self.jail.as_ref().is_none_or(|jail| path.starts_with(jail))
        });

        let exposed = |path: &PathBuf| {
            writable.iter().any(|root| path.starts_with(root))
                || writable.iter().any(|root| root.starts_with(path) && *root != rights.data)
        };
        let mut protected =
            if actor.mode == PermissionMode::Full { Vec::new() } else { self.protected() };
        protected
            .retain(|place| exposed(place) && !named.iter().any(|root| root.starts_with(place)));
        // Only what exists can be made read-only. An absent .wrench is untrusted if a command makes it.
        for place in protected.iter().filter(|place| !place.exists()) {
            let is_hooks = place.ends_with("hooks") && place.with_file_name("config").exists();
            if is_hooks || *place == self.places.wrench_home || self.is_loaded_folder(place) {
                state::make_folder(place).ok();
            }
        }
        let (protected, mut absent): (Vec<_>, Vec<_>) =
            protected.into_iter().partition(|place| place.exists());
        absent.retain(|place| git::is_control_file(place));
        writable.retain(|root| {
            *root == rights.data || !protected.iter().any(|place| root.starts_with(place))
        });

        let reads_all = session || rights.reads_as_session();
        let readable = (!reads_all || self.jail.is_some() && !session).then(|| {
            let mut own: Vec<PathBuf> = [roots(&rights.read), roots(&rights.write)].concat();
            own.retain(|path| self.jail.as_ref().is_none_or(|jail| path.starts_with(jail)));
            [own, self.toolchains(), vec![program.to_owned()]].concat()
        });
        let network = match session {
            _ if self.jail.is_some() => false,
            true => {
                reach == Reach::Wide
                    || actor.may_change() && self.settings.borrow().network == Some(true)
            }
            false => rights.hosts.is_unlimited(),
        };
        let hidden = self.hidden_from(actor).into_iter().filter(|path| path.exists()).collect();
        let (temp, cwd) = (self.temp()?, cwd.to_owned());
        Ok((Plan { writable, protected, hidden, readable, network, temp, cwd, null_input }, absent))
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
