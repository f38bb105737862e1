//! The help and the completions, which also show the subcommands that shipped plugins add.

use super::{arguments, exit::DONE};
use crate::{
    compose::{self, Setup},
    kernel::Result,
    ui::{self, Console},
};

/// Only shipped plugins are started, in an empty home, so that asking for help runs and changes nothing of the user's.
async fn with_shipped_subcommands(mut command: clap::Command, mut setup: Setup) -> clap::Command {
    let Ok(scratch) = tempfile::tempdir() else { return command };
    setup.places.wrench_home = scratch.path().to_owned();
    let Ok(composer) = compose::boot(Setup { safe: true, ..setup }, Console::mute()) else {
        return command;
    };
    if composer.start().await.is_ok() {
        for entry in composer.app.subcommands.registry.list(None) {
            if command.find_subcommand(&entry.name).is_none() {
                let name: &str = entry.name.clone().leak();
                command =
                    command.subcommand(clap::Command::new(name).about(entry.description.clone()));
            }
        }
    }
    composer.stop().await;
    command
}

pub async fn print_help(setup: Setup) -> Result<u8> {
    let command = <arguments::Arguments as clap::CommandFactory>::command();
    // A reader that has gone, as `head` does, is no failure.
    with_shipped_subcommands(command, setup).await.print_help().ok();
    Ok(DONE)
}

pub async fn print_completions(shell: clap_complete::Shell, setup: Setup) -> Result<u8> {
    let mut command = with_shipped_subcommands(arguments::completable(), setup).await;
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "wrench", &mut script);
    ui::out(&String::from_utf8_lossy(&script));
    Ok(DONE)
}
