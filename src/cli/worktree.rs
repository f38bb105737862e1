//! `--worktree`: a session in a folder that a plugin prepares, and tidies afterwards.
//!
//! The plugins are started once before the session and once after it, so that git runs confined, as for a subagent.

use std::{fs::File, path::PathBuf};

use serde::Deserialize;

use super::{arguments::Arguments, chat, exit::complain};
use crate::{
    agent::{Opening, Start},
    compose::{self, Interface, Setup},
    files,
    kernel::{Error, Result, Value, bail, error, object},
    sandbox::PermissionMode,
    ui::{self, Console},
};

#[derive(Deserialize)]
struct Opened {
    name: String,
    folder: PathBuf,
    /// A file. While it is locked, nobody removes the worktree.
    lock: PathBuf,
    notice: String,
}

pub async fn run(arguments: Arguments, setup: Setup) -> Result<u8> {
    let name = arguments.worktree.clone().flatten();
    if let Some(name) = &name {
        refuse_prompt(name, &arguments.words)?;
    }
    if compose::interface(&setup)? == Interface::Acp {
        bail!(Invalid, "--worktree does not go with an editor, which names each session's folder");
    }
    let resumes = arguments.carry_on || arguments.resume.is_some();
    let request = object! { "name": name, "resumes": resumes };
    let opened: Opened = ask_plugins(&setup, "worktree/open", request).await?.decode()?;
    let folder = files::resolve(&opened.folder)?;
    if !folder.starts_with(&setup.places.workspace) {
        bail!(Denied, "a plugin put the worktree outside the workspace, at {}", folder.display());
    }
    let failed = |cause| Error::io(&opened.lock, cause);
    let lock = File::open(&opened.lock).map_err(failed)?;
    lock.lock_shared().map_err(failed)?;
    ui::err(&opened.notice);

    let inside = Setup { places: setup.places.within(folder), ..setup.clone() };
    let status = chat::run(arguments, inside).await;

    lock.unlock().map_err(failed)?;
    match ask_plugins(&setup, "worktree/close", object! { "name": opened.name }).await {
        Ok(answer) => ui::err(&answer.get("notice").as_text().unwrap_or_default()),
        Err(error) => {
            complain(&error);
            ui::err(&format!("The work is in {}", opened.folder.display()));
        }
    }
    status
}

/// In `--worktree fix the bug`, the first word of the prompt would be taken for the name.
fn refuse_prompt(name: &str, words: &[String]) -> Result<()> {
    let is_joined = std::env::args_os().any(|it| it == format!("--worktree={name}").as_str());
    let has_loose_words = words.first().is_some_and(|it| !it.contains(char::is_whitespace));
    if !is_joined && (has_loose_words || name.contains(char::is_whitespace)) {
        bail!(
            Invalid,
            "`{name}` could be the worktree's name or a prompt; write `--worktree=NAME PROMPT`, \
             or `--worktree -- PROMPT` for no name"
        );
    }
    Ok(())
}

/// The first listener's answer. One with an `error` is raised.
async fn ask_plugins(setup: &Setup, event: &str, payload: Value) -> Result<Value> {
    let composer = compose::boot(setup.clone(), Console::mute())?;
    let ask = async {
        composer.start().await?;
        let runtime = &composer.app.runtime;
        // The user asked for this, so where there is no sandbox it runs without one, and without a question.
        let mode = match runtime.sandbox.confinement() {
            Ok(_) => PermissionMode::Workspace,
            Err(_) => PermissionMode::Full,
        };
        let opening = Opening { start: Start::Unlogged, carried: Some(mode), ..Opening::default() };
        let agent = composer.app.agents.open(opening).await?;
        let answer = agent.origin().run(runtime.kernel.bus.serial(event, None, &payload)).await;
        answer.map(|it| it.value).ok_or_else(|| {
            error!(NotFound, "no plugin makes worktrees; --worktree needs the row `tool-subagent`")
        })
    };
    let answer = ask.await;
    composer.stop().await;
    let answer = answer?;
    if let Some(why) = answer.get("error").as_text() {
        bail!(Failed, "{why}");
    }
    Ok(answer)
}
