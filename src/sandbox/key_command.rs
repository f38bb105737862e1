//! A provider's key that a command of the user's prints.
//!
//! The command is not confined, since it has to read the user's secrets. So nothing that the agent can write may have a
//! say in what it runs.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Path, PathBuf},
    rc::Rc,
    time::{Duration, SystemTime},
};

use tokio::{
    io::AsyncReadExt,
    sync::Mutex,
    time::{sleep, timeout},
};

use super::{Sandbox, is_key};
use crate::{
    files,
    kernel::{Result, Scope, bail, detached, error, text::without_bom},
    process::{Child, Errors, Launch},
};

const DEFAULT_LIFETIME_MS: u64 = 300_000;
const DEFAULT_TIMEOUT_MS: u64 = 30_000;
const MAX_OUTPUT: u64 = 64 << 10;
/// A daemon that the command starts, such as gpg-agent, may hold its output open for good.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(200);

pub struct KeyCommand {
    line: String,
    lifetime: Duration,
    timeout: Duration,
    /// Held while the command runs, so that requests side by side run it once.
    cached: Mutex<Option<CachedKey>>,
}

struct CachedKey {
    key: String,
    /// By the wall clock, which goes on while a laptop sleeps.
    made: SystemTime,
}

impl KeyCommand {
    pub fn new(line: String, lifetime_ms: Option<u64>, timeout_ms: Option<u64>) -> Self {
        Self {
            line,
            lifetime: Duration::from_millis(lifetime_ms.unwrap_or(DEFAULT_LIFETIME_MS)),
            timeout: Duration::from_millis(timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS)),
            cached: Mutex::default(),
        }
    }

    /// The last key, unless it has expired or is the one that a server has just `refused`.
    pub async fn key(
        self: &Rc<Self>,
        sandbox: &Rc<Sandbox>,
        refused: Option<String>,
    ) -> Result<String> {
        let command = self.clone();
        let sandbox = sandbox.clone();
        // A cancelled turn must not leave the command running with no timeout.
        detached(async move {
            let mut cached = command.cached.lock().await;
            if let Some(last) = cached.as_ref()
                && last.made.elapsed().is_ok_and(|age| age < command.lifetime)
                && refused.as_ref() != Some(&last.key)
            {
                return Ok(last.key.clone());
            }
            cached.take();
            let key = command.run(&sandbox).await.map_err(|error| error.within("key_command"))?;
            *cached = Some(CachedKey { key: key.clone(), made: SystemTime::now() });
            Ok(key)
        })
        .await
    }

    async fn run(&self, sandbox: &Sandbox) -> Result<String> {
        let scope = Scope::new("wrench".into(), None);
        let launch = launch(sandbox, &self.line)?;
        let (child, mut pipes, effect) =
            Child::spawn_in(&scope, "key_command", launch, Errors::Apart, None)?;
        effect.forget();
        let mut output = Vec::new();
        let work = async {
            let read_output =
                async { (&mut pipes.output).take(MAX_OUTPUT).read_to_end(&mut output).await };
            // It may hold secrets that cannot be told from the rest, so it is never shown.
            let discard_errors = async {
                if let Some(errors) = &mut pipes.errors {
                    tokio::io::copy(errors, &mut tokio::io::sink()).await.ok();
                }
            };
            tokio::select! {
                biased;
                _ = async { tokio::join!(read_output, discard_errors) } => {}
                () = async { child.exit().await; sleep(DRAIN_TIMEOUT).await } => {}
            }
            child.exit().await
        };
        let status = timeout(self.timeout, work).await;
        let output = String::from_utf8_lossy(&output);
        let output = without_bom(&output);
        for line in output.lines() {
            sandbox.env.remember(line);
        }
        let Ok(status) = status else {
            child.end().await;
            bail!(
                Timeout,
                "it did not end within {} s; it cannot ask for input",
                self.timeout.as_secs_f64()
            );
        };
        if !status.success() {
            bail!(Failed, "it ended with {status}; run it in a terminal to see why");
        }
        let key =
            output.lines().map(str::trim).find(|line| !line.is_empty()).filter(|line| is_key(line));
        key.map(str::to_owned).ok_or_else(|| error!(Failed, "it printed no key on its first line"))
    }
}

fn launch(sandbox: &Sandbox, line: &str) -> Result<Launch> {
    let search_path: Vec<PathBuf> =
        sandbox.search_path().into_iter().filter(|folder| !is_agents(sandbox, folder)).collect();
    for word in line.split(|it: char| it.is_whitespace() || "\"'`;|&<>()=".contains(it)) {
        let word = word.replace("${HOME}", "~").replace("$HOME", "~");
        let file = match word.contains('/') {
            true => Some(sandbox.places.expand(Path::new("/"), &word)),
            false => {
                search_path.iter().map(|folder| folder.join(&word)).find(|path| path.is_file())
            }
        };
        if let Some(file) = file.filter(|file| file.is_file() && is_agents(sandbox, file)) {
            bail!(
                Denied,
                "it is not run, because the agent can change {}; move that out of the workspace",
                file.display()
            );
        }
    }

    // Such as PYTHONPATH, BASH_ENV and OLDPWD.
    let leads_to_agents = |value: &OsString| {
        std::env::split_paths(value).any(|path| path.is_absolute() && is_agents(sandbox, &path))
    };
    let mut variables: BTreeMap<OsString, OsString> =
        sandbox.env.for_child(|_| true).into_iter().collect();
    variables.retain(|name, value| name == "HOME" || !leads_to_agents(value));
    variables.insert("PATH".into(), std::env::join_paths(search_path).unwrap_or_default());
    variables.insert("PWD".into(), "/".into());
    Ok(Launch {
        program: "/bin/sh".into(),
        arguments: vec!["-c".to_owned(), line.to_owned()],
        cwd: "/".into(),
        variables,
        null_input: true,
        terminal: None,
        confine: None,
        warning: None,
        repairs: Vec::new(),
    })
}

/// Whether the agent may change that path, or what it links to, unasked.
fn is_agents(sandbox: &Sandbox, path: &Path) -> bool {
    let writable = sandbox.writable();
    let secrets = sandbox.secrets();
    let is_open = |path: &Path| {
        writable.iter().any(|root| path.starts_with(root))
            && !path.starts_with(&sandbox.places.wrench_home)
            && !secrets.iter().any(|secret| path.starts_with(secret))
    };
    is_open(path) || files::resolve(path).is_ok_and(|real| is_open(&real))
}
