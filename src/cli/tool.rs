//! `wrench tool`.

use std::rc::Rc;

use super::{
    arguments::{Global, ToolCommand},
    exit::{DONE, FAILED},
    stdin::read_stdin,
    supervise::with_plugins,
};
use crate::{
    agent::{Caller, Consent, Start, Tool, call_tool},
    compose::{Composer, Setup},
    kernel::{Json, Result, Value, bail, error},
    ui::{self, Console},
};

pub async fn run(command: ToolCommand, setup: Setup, global: &Global) -> Result<u8> {
    match command {
        ToolCommand::List { json } => {
            with_plugins(setup, Console::headless(false), async |composer| {
                list(composer, global, json).await
            })
            .await
        }
        ToolCommand::Call { name, arguments } => {
            let text = match arguments {
                Some(dash) if dash == "-" => read_stdin()?,
                given => given.unwrap_or_else(|| "{}".to_owned()),
            };
            let args: Json = serde_json::from_str(&text)
                .map_err(|cause| error!(Invalid, "the arguments are not JSON: {cause}"))?;
            if !args.is_object() {
                bail!(
                    Invalid,
                    "the arguments must be a JSON object, such as {{\"path\": \"README.md\"}}"
                );
            }
            let call = async |composer: &Rc<Composer>| {
                let agent = global.open(composer, Start::Unlogged, None).await?;
                let result =
                    agent.origin().run(call_tool(&agent, Caller::User, &name, args)).await?;
                if result.error {
                    ui::err(&result.text);
                } else {
                    ui::out(&result.text);
                }
                Ok(if result.error { FAILED } else { DONE })
            };
            let consent = Consent { typed: true, ..setup.consent };
            with_plugins(Setup { consent, ..setup }, Console::asking(), call).await
        }
    }
}

async fn list(composer: &Composer, global: &Global, json: bool) -> Result<u8> {
    let agent = global.open(composer, Start::Unlogged, None).await?;
    agent.await_tools(None).await;
    let tools = agent.tools();
    if json {
        ui::json(&tools.iter().map(|tool| Tool::info(tool)).collect::<Value>().to_json()?);
    } else {
        let summary = |text: &str| {
            text.split_inclusive(". ")
                .next()
                .and_then(|it| it.lines().next())
                .unwrap_or_default()
                .trim()
                .to_owned()
        };
        ui::columns(tools.iter().map(|tool| {
            vec![tool.name.clone(), tool.scope.owner.to_string(), summary(&tool.description)]
        }));
    }
    Ok(DONE)
}
