//! `wrench doctor`: what is set up, what is not, and the hint. It sends nothing anywhere.

use super::{
    arguments::Global,
    exit::{DONE, FAILED},
    session::megabytes,
    supervise::with_plugins,
};
use crate::{
    agent::Start,
    compose::{Composer, Setup, waiting_for},
    kernel::{Result, State},
    snapshot,
    ui::{self, Console},
};

pub const UNTRUSTED: &str = "this workspace's .wrench/ or .mcp.json is not trusted; start the REPL to review it, or pass --trust";

/// What was found: Ok if all is well.
type Finding = Result<String, String>;

pub async fn run(setup: Setup, global: &Global) -> Result<u8> {
    with_plugins(setup, Console::mute(), async |composer| {
        let topics = [
            ("model", vec![model(composer, global).await]),
            ("sandbox", sandbox(composer)),
            ("plugins", plugins(composer)),
            ("disk", vec![disk(composer)]),
        ];
        let rows = topics
            .iter()
            .flat_map(|(topic, findings)| findings.iter().map(move |finding| (*topic, finding)));
        ui::columns(rows.clone().map(|(topic, finding)| match finding {
            Ok(text) => vec!["ok".to_owned(), topic.to_owned(), text.clone()],
            Err(text) => vec!["FIX".to_owned(), topic.to_owned(), text.clone()],
        }));
        Ok(if rows.clone().all(|(_, finding)| finding.is_ok()) { DONE } else { FAILED })
    })
    .await
}

async fn model(composer: &Composer, global: &Global) -> Finding {
    let describe = async {
        let agent = global.open(composer, Start::Unlogged, None).await?;
        agent.require_model()?;
        let (provider, model) = agent.runtime.models.model(&agent.model()?, None)?;
        let server =
            provider.url.map_or("a plugin".to_owned(), |url| url.origin().ascii_serialization());
        let has_key =
            |name: &String| agent.runtime.sandbox.env.key(name).is_ok_and(|key| key.is_some());
        let key = provider
            .spec
            .key_env
            .filter(has_key)
            .map_or("no key".to_owned(), |name| format!("the key {name}"));
        Result::Ok(format!(
            "{}, from {server}, with {key} and a window of {} tokens",
            model.id,
            model.settings.window()
        ))
    };
    describe.await.map_err(|error: crate::kernel::Error| error.message)
}

fn sandbox(composer: &Composer) -> Vec<Finding> {
    let sandbox = &composer.app.runtime.sandbox;
    let confinement = sandbox.confinement();
    let mut findings = vec![match &confinement {
        Ok(used) => Ok(format!("commands are confined by {}", used.means)),
        Err(why) => Err(format!("commands are not confined, so each one asks first: {why}")),
    }];
    let Some(fallback) = sandbox.fallback() else {
        findings.extend(confinement.into_iter().flat_map(|used| used.gaps).map(Ok));
        return findings;
    };
    let gaps = fallback.description.gaps.join("\n- ");
    let weaker = format!("with `basic = true`, this is weaker than the full sandbox:\n- {gaps}");
    let mut advice = vec![weaker];
    if cfg!(target_os = "linux") {
        advice.push(how_to_get_namespaces(&fallback.why));
    }
    let finding = if confinement.is_ok() { Ok } else { Err };
    findings.extend(advice.into_iter().map(finding));
    findings
}

fn how_to_get_namespaces(why: &str) -> String {
    let program = std::env::current_exe().unwrap_or_else(|_| "/path/to/wrench".into());
    format!(
        "the full sandbox is off, since {why}\n\
         on Ubuntu, put this in /etc/apparmor.d/wrench:\n  \
         abi <abi/4.0>,\n  \
         profile wrench \"{}\" flags=(unconfined) {{ userns, }}\n\
         then run: sudo apparmor_parser -r /etc/apparmor.d/wrench",
        program.display()
    )
}

fn disk(composer: &Composer) -> Finding {
    let used = snapshot::disk_used(&composer.app.runtime.sandbox.places.wrench_home);
    Ok(format!("undo's snapshots take {}; `wrench session prune` frees disk", megabytes(used)))
}

fn plugins(composer: &Composer) -> Vec<Finding> {
    let kernel = &composer.app.runtime.kernel;
    let rows = kernel.rows();
    let mut findings = vec![Ok(format!(
        "{} of {} are active",
        rows.iter().filter(|row| row.is_active()).count(),
        rows.len()
    ))];
    for row in &rows {
        let id = &row.id;
        let info = composer.app.describe_row(row);
        let [path, error] =
            ["path", "error"].map(|key| info.get(key).as_text().unwrap_or_default().into_owned());
        let stakes = if row.required.get() {
            "\nit is required, so every tool call is denied meanwhile"
        } else {
            ""
        };
        findings.push(match kernel.state(row) {
            State::Active => continue,
            State::Disabled => {
                Ok(format!("`{id}` is disabled; `wrench --dump-config` shows which layer says so"))
            }
            State::Failed(_) => Err(format!(
                "`{id}` failed: {error}\nrepair {path}, or set disabled = true in its row{stakes}"
            )),
            State::Pending(services) => Err(format!(
                "`{id}` is pending, {}\nmount a plugin that provides it, or mend `inject` in {path}{stakes}",
                waiting_for(kernel, &services)
            )),
        });
    }
    findings.extend(composer.warnings().into_iter().map(Err));
    if composer.skips_project() {
        findings.push(Err(UNTRUSTED.to_owned()));
    }
    findings
}
