//! Arguments, subcommands, and the wiring of everything below.

mod arguments;
mod chat;
mod doctor;
mod exit;
mod help;
mod live;
mod panic;
mod plugin;
mod replay;
mod scaffold;
mod serve;
mod session;
mod signals;
mod stdin;
mod supervise;
mod tool;
mod worktree;

use std::{
    path::{Path, PathBuf},
    rc::Rc,
};

use arguments::{Arguments, Command};
use exit::{DONE, MISUSED, complain};
use supervise::with_plugins;

use crate::{
    agent::Consent,
    compose::{self, Composer, Setup},
    files,
    kernel::{Error, Kind, Result, bail, detached, error},
    process::orphans,
    sandbox::Places,
    ui::{self, Console},
};

pub fn main() -> u8 {
    if let Some(status) = crate::host::run_if_converter() {
        return status;
    }
    panic::install_hook();
    let arguments = arguments::read();
    let outcome = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        // Neither is dropped: all that matters has been ended in order, and the rest would only take time.
        Ok(runtime) => {
            let (runtime, tasks) = Box::leak(Box::new((runtime, tokio::task::LocalSet::new())));
            // As a task, it is polled only when it has been woken, and not whenever any other has.
            tasks.block_on(runtime, async { detached(run(arguments)).await })
        }
        Err(cause) => Err(error!(Failed, "cannot start: {cause}")),
    };
    outcome.unwrap_or_else(|error| {
        complain(&error);
        MISUSED
    })
}

async fn run(mut arguments: Arguments) -> Result<u8> {
    #[cfg(debug_assertions)]
    panic::listen_for_test();
    let setup = setup(&arguments)?;
    let global = &arguments.global;
    let is_safe = setup.safe;
    let status = match arguments.command.take() {
        Some(_) if !arguments.words.is_empty() || arguments.print.is_some() => {
            bail!(Invalid, "give a prompt or a subcommand, not both")
        }
        Some(_) if let Some(flag) = arguments.prompt_flag() => {
            bail!(Invalid, "{flag} does not go before a subcommand; see the subcommand's --help")
        }
        Some(Command::Tool(command)) => tool::run(command, setup, global).await,
        Some(Command::Plugin(command)) => plugin::run(command, setup, global).await,
        Some(Command::Session(command)) => session::run(command, setup).await,
        Some(Command::Commands) => {
            with_plugins(setup, Console::headless(false), list_subcommands).await
        }
        Some(Command::Completions { shell }) => help::print_completions(shell, setup).await,
        None if arguments.wants_help => help::print_help(setup).await,
        Some(Command::Doctor { live: false }) => doctor::run(setup, global).await,
        Some(Command::Doctor { live: true }) => live::run(setup, global).await,
        None if arguments.dump_config => {
            let composer = compose::boot(setup, Console::headless(false))?;
            ui::out(&compose::dump(&composer.plan().await?));
            Ok(DONE)
        }
        None if arguments.worktree.is_some() => worktree::run(arguments, setup).await,
        None => chat::run(arguments, setup).await,
    };
    orphans::end_all().await;
    status.map_err(|mut error| {
        if is_safe && error.kind == Kind::NotFound {
            error.message +=
                "\n  --safe leaves out your own plugins and rows, and all that they add";
        }
        error
    })
}

async fn list_subcommands(composer: &Rc<Composer>) -> Result<u8> {
    match composer.app.subcommands.help() {
        none if none.is_empty() => ui::err("this profile's plugins add no subcommands"),
        help => ui::columns(help.into_iter()),
    }
    Ok(DONE)
}

fn setup(Arguments { global, print, .. }: &Arguments) -> Result<Setup> {
    let workspace = std::env::current_dir()
        .map_err(|cause| error!(Failed, "cannot tell the current folder: {cause}"))?;
    let real = |path: &Path| files::resolve(&workspace.join(path));
    let home = real(&std::env::home_dir().unwrap_or_else(|| "/nonexistent".into()))?;
    let wrench_home = real(
        &std::env::var_os("WRENCH_HOME")
            .filter(|it| !it.is_empty())
            .map_or(home.join(".wrench"), PathBuf::from),
    )?;
    let existing = |paths: &[PathBuf]| -> Result<Vec<PathBuf>> {
        paths
            .iter()
            .map(|path| {
                path.metadata().map_err(|cause| Error::io(path, cause)).and_then(|_| real(path))
            })
            .collect()
    };
    Ok(Setup {
        variables: std::env::vars_os().collect(),
        profile: global
            .profile
            .clone()
            .unwrap_or_else(|| if print.is_some() { "headless" } else { "repl" }.to_owned()),
        plugins: existing(&global.plugin)?,
        patches: existing(&global.patch)?,
        places: Places { workspace: real(&workspace)?, home, wrench_home, origin: None },
        trust: global.trust,
        safe: global.safe,
        permissions: global.permissions,
        consent: Consent { yes: global.yes, typed: false },
        is_test: false,
        jail: None,
    })
}
