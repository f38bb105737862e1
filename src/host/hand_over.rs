//! `ui.hand_over`: a program on the user's terminal.
//!
//! The program gets a pseudo-terminal, and never the real one. So nothing that it leaves behind can
//! read a later key, or type one.

use std::{collections::BTreeMap, rc::Rc};

use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{
    Ctx,
    exec::{Started, Stdin, Unfinished},
    exec_options::Options,
    process::status_value,
};
use crate::{
    kernel::{Origin, Result, Value, error, object, text, while_asking},
    process::Pty,
    sandbox::{Power, Reach},
};

/// What a program sends to go to the alternate screen, and to come back.
const ENTER_FULL_SCREEN: &str = "\x1b[?1049h";
const LEAVE_FULL_SCREEN: &str = "\x1b[?1049l";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct HandOverOptions {
    cwd: Option<String>,
    env: BTreeMap<String, String>,
}

pub(super) async fn hand_over(
    ctx: Rc<Ctx>,
    (command, options): (Value, Option<HandOverOptions>),
) -> Result<Value> {
    ctx.require(Power::Input, "give the terminal to a program")?;
    Origin::current().require_no_phase("hand over the terminal")?;
    ctx.permitted_command(&command)?;
    let frontend = &ctx.runtime().frontend;
    let Some(screen) = frontend.screen().filter(|_| frontend.is_terminal()) else {
        return Ok(Value::Nil);
    };
    let HandOverOptions { cwd, env } = options.unwrap_or_default();
    let pty = Pty::open().map_err(|cause| error!(Failed, "cannot make a terminal: {cause}"))?;
    let options = Options::with(cwd, env);
    let stdin = Stdin::Terminal { end: pty.program_end, path: pty.path };
    let Started { child, effect, reach, .. } = ctx.start(&command, &options, stdin).await?;
    // It ends what the program left running, too.
    let _end_on_drop = Unfinished(Some((child.clone(), vec![effect])));

    let ended = CancellationToken::new();
    let _stop_on_drop = ended.clone().drop_guard();
    let exit = async {
        let status = child.exit().await;
        ended.cancel();
        status
    };
    let shown = screen.hand_over(pty.own_end, ended.clone());
    let (status, shown) = while_asking(async { tokio::join!(exit, shown) }).await;
    let output = lasting_text(&String::from_utf8_lossy(&shown));
    let confined = reach != Reach::Unconfined;
    Ok(status_value(status).merged(&object! { "output": output, "confined": confined }))
}

/// What stays in the scrollback of all that a program showed.
fn lasting_text(shown: &str) -> String {
    let mut lasting = String::new();
    let mut parts = shown.split(LEAVE_FULL_SCREEN).peekable();
    while let Some(part) = parts.next() {
        match part.split_once(ENTER_FULL_SCREEN) {
            Some((before, _)) => lasting += before,
            // Otherwise the start of the full screen is among what was not kept.
            None if parts.peek().is_none() => lasting += part,
            None => {}
        }
    }
    text::clean(&lasting)
}
