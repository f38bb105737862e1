//! `wrench` with no subcommand of its own: the REPL, one headless turn, or a profile's subcommand.

use std::{
    io::IsTerminal,
    ops::ControlFlow::{self, Break, Continue},
    rc::Rc,
};

use super::{
    arguments::{self, Arguments},
    exit::FAILED,
    serve,
    signals::Signals,
    stdin::read_stdin,
    supervise::{supervise, with_plugins},
};
use crate::{
    agent::Start,
    compose::{self, Composer, Interface, Setup},
    kernel::{Result, bail, error},
    session::Catalog,
    ui::{Console, Repl},
};

pub async fn run(arguments: Arguments, setup: Setup) -> Result<u8> {
    let Arguments { global, words, json, max_steps, .. } = &arguments;
    let start = match &arguments.resume {
        Some(id) => Start::Resume(id.clone()),
        None if arguments.carry_on => Start::Resume(
            Catalog::new(&setup.places)
                .latest()
                .ok_or_else(|| error!(NotFound, "this workspace has no session to continue"))?,
        ),
        None => Start::New,
    };
    if let Some(prompt) = &arguments.print {
        let given = if prompt == "-" { read_stdin()? } else { prompt.clone() };
        let prompt = [std::slice::from_ref(&given), words].concat().join(" ");
        if prompt.trim().is_empty() {
            bail!(Invalid, "the prompt is empty");
        }
        let console = Console::headless(*json);
        let turn = async |composer: &Rc<Composer>| {
            console
                .turn(&composer.app, &global.open(composer, start, *max_steps).await?, &prompt)
                .await
        };
        return with_plugins(setup, console.clone(), turn).await;
    }

    let interface = compose::interface(&setup)?;
    let defaults = global.opening(Start::New, *max_steps);
    if arguments.port.is_some() && interface != Interface::Web {
        bail!(Invalid, "--port goes with --profile web");
    }
    let is_shell = std::io::stdin().is_terminal()
        && std::io::stdout().is_terminal()
        && interface != Interface::Headless;
    let is_dumb = std::env::var("TERM")
        .is_ok_and(|name| ["dumb", "emacs", "cons25"].contains(&name.as_str()));
    let is_plain = is_dumb || arguments.plain;
    let wants_repl = is_shell && !is_plain && !json;
    let is_served = !matches!(interface, Interface::Repl | Interface::Headless);
    let has_subcommand = match words.first().filter(|word| !word.contains(char::is_whitespace)) {
        Some(_) if wants_repl || is_served => match is_subcommand(words, &setup).await? {
            Continue(answer) => answer,
            Break(status) => return Ok(status),
        },
        _ => false,
    };
    match interface {
        Interface::Repl | Interface::Headless => {}
        _ if has_subcommand => {}
        _ if !words.is_empty() || *json || !matches!(start, Start::New) => {
            bail!(
                Invalid,
                "in profile `{}` the client opens sessions and sends prompts; give none here",
                setup.profile
            )
        }
        Interface::Sdk => return serve::sdk(setup, defaults).await,
        Interface::Acp => return serve::acp(setup, defaults).await,
        Interface::Web => return serve::web(setup, defaults, arguments.port.unwrap_or(0)).await,
    }
    if wants_repl && !has_subcommand {
        // Nothing may fail between taking the terminal and `supervise`, or it would be left raw.
        let prompt = prompt_of(words)?;
        let signals = Signals::but_interrupt()?;
        let repl = Repl::open(&setup.places)?;
        let session = async |composer: &Rc<Composer>| {
            Ok(repl
                .run(&composer.app, global.open(composer, start, *max_steps).await?, prompt)
                .await)
        };
        let status = supervise(setup, repl.tui.clone(), signals, session).await;
        repl.close().await;
        return status;
    }

    let console = if is_shell { Console::asking() } else { Console::headless(*json) };
    let reads_lines = interface != Interface::Headless;
    let work = async |composer: &Rc<Composer>| {
        let is_subcommand = composer.app.subcommands.accept(words).await?;
        let subcommand = words.split_first().filter(|_| is_subcommand);
        if is_subcommand {
            console.print_plainly();
        }
        let agent = global.open(composer, start, *max_steps).await?;
        if let Some((name, rest)) = subcommand {
            let rest = rest.iter().cloned().chain(json.then(|| "--json".to_owned())).collect();
            return Ok(composer
                .app
                .subcommands
                .run(&agent, name, rest)
                .await
                .inspect_err(super::exit::complain)
                .unwrap_or(FAILED));
        }
        match prompt_of(words)? {
            _ if *json && reads_lines => bail!(Invalid, "--json goes with -p"),
            prompt if reads_lines => Ok(console.converse(&composer.app, agent, prompt).await),
            Some(prompt) => console.turn(&composer.app, &agent, &prompt).await,
            None => bail!(Invalid, "give a prompt: wrench -p PROMPT"),
        }
    };
    let signals = if is_shell && is_plain { Signals::but_interrupt() } else { Signals::all() };
    supervise(setup, console.clone(), signals?, work).await
}

fn prompt_of(words: &[String]) -> Result<Option<String>> {
    if let Some(flag) =
        words.iter().skip(1).find(|word| word.starts_with("--") && !word.contains(' '))
    {
        bail!(Invalid, "unknown flag {flag}; see `wrench --help`, or put the prompt in quotes");
    }
    if let Some(meant) = arguments::meant(words) {
        bail!(Invalid, "did you mean `wrench {meant}`? To send these words as a prompt, use -p");
    }
    Ok(Some(words.join(" ")).filter(|prompt| !prompt.trim().is_empty()))
}

/// Only the profile's plugins can say, and the answer decides which interface they start with, so they are
/// started once without any. A signal breaks off with an exit status.
async fn is_subcommand(words: &[String], setup: &Setup) -> Result<ControlFlow<u8, bool>> {
    let mut signals = Signals::all()?;
    let composer = compose::boot(setup.clone(), Console::mute())?;
    let ask = async {
        composer.start().await?;
        composer.app.subcommands.accept(words).await
    };
    let answer = tokio::select! {
        biased;
        status = signals.next() => Ok(Break(status)),
        answer = ask => answer.map(Continue),
    };
    composer.stop().await;
    answer
}
