//! `wrench doctor --live`: a short real conversation with the configured model, and what it proves.

mod budget;
mod checks;
mod conversation;
mod exchange;
mod finding;
mod meter;

use std::rc::Rc;

use budget::Budget;
use conversation::Conversation;

use super::{DONE, FAILED, Global, with_plugins};
use crate::{
    agent::{Approval, Authority, Provider, Start},
    compose::{Composer, Setup},
    kernel::{Result, Value, text::counted},
    model::Model,
    net::is_loopback,
    session::Usage,
    ui::{self, Console},
};

/// What is put to the test.
struct Subject {
    provider: Provider,
    model: Model,
    effort: Option<String>,
}

pub async fn run(setup: Setup, global: &Global) -> Result<u8> {
    let work = async |composer: &Rc<Composer>| {
        let runtime = &composer.shared.runtime;
        let subject = Subject::configured(composer, global).await?;
        let budget = Budget::new(&subject)?;
        let statement = budget.statement(&subject);
        let approval = Approval {
            kind: "plugin",
            subject: subject.model.id.clone(),
            title: format!("hold a test conversation with {}", subject.model.id),
            detail: String::new(),
            reason: None,
            plugin: "wrench".into(),
            authority: Authority::Flag,
        };
        ui::err(&statement);
        runtime.approve(approval).await?;

        let mut conversation = Conversation::open(setup.clone(), runtime, &subject, budget).await?;
        let rows = checks::run(&mut conversation, &subject).await?;
        let mask = |text: String| {
            subject.mask_headers(conversation.redact(runtime.sandbox.env.redact(&text).into()))
        };
        ui::out(&format!("{}\n\n", mask(subject.heading())));
        ui::columns(rows.iter().map(|row| {
            let detail = mask(row.finding.detail.clone());
            let one_line = detail.split_whitespace().collect::<Vec<_>>().join(" ");
            vec![row.name.to_owned(), row.finding.verdict.label().to_owned(), one_line]
        }));
        ui::out(&format!("\n{}", totals(conversation.requests(), &conversation.usage())));
        conversation.close().await;
        Ok(if rows.iter().all(|row| row.finding.verdict.is_fine()) { DONE } else { FAILED })
    };
    with_plugins(setup.clone(), Console::asking_only(), work).await
}

impl Subject {
    async fn configured(composer: &Composer, global: &Global) -> Result<Self> {
        let agent = global.open(composer, Start::Unlogged, None).await?;
        agent.require_model()?;
        let (provider, model) = agent.runtime.model(&agent.model()?, None)?;
        // Many models reason only when they are asked to, and there is nothing to replay otherwise.
        let levels = model.settings.efforts.clone().unwrap_or_default();
        let modest =
            ["medium", "low", "high"].into_iter().find(|level| levels.iter().any(|it| it == level));
        let effort = agent.effort().or(model.settings.effort.clone()).or(modest.map(str::to_owned));
        Ok(Self { provider, model, effort })
    }

    /// A local server is not asked for its window here, and may have a small one.
    fn window(&self) -> u64 {
        const SMALL_WINDOW: u64 = 4096;
        let is_loopback = self.provider.url.as_ref().is_some_and(is_loopback);
        match self.model.settings.context_window {
            Some(window) if self.provider.spec.server.is_none() => window,
            None if !is_loopback => self.model.settings.window(),
            _ => SMALL_WINDOW,
        }
    }

    /// The server is named by its origin alone, since the rest of a URL may hold a key.
    fn heading(&self) -> String {
        let route = match &self.provider.url {
            Some(url) => {
                let protocol = Value::of(&self.provider.spec.protocol);
                let protocol = protocol.as_text().unwrap_or_default();
                format!("{} over {protocol}", url.origin().ascii_serialization())
            }
            None => "a plugin".to_owned(),
        };
        format!(
            "Wrench {} on {} {}\n{} from {route}, effort {}",
            env!("CARGO_PKG_VERSION"),
            std::env::consts::OS,
            std::env::consts::ARCH,
            self.model.id,
            self.effort.as_deref().unwrap_or("not set"),
        )
    }

    /// A gateway's key is often a header, and a server may quote it in an error.
    fn mask_headers(&self, mut text: String) -> String {
        const SHORTEST_KEY: usize = 12;
        let words = self.provider.spec.headers.values().flat_map(|value| value.split_whitespace());
        for word in words.filter(|word| word.len() >= SHORTEST_KEY) {
            text = text.replace(word, "[masked header]");
        }
        text
    }
}

fn totals(requests: u64, usage: &Usage) -> String {
    let cost = usage.cost.map_or(String::new(), |cost| format!(", ${cost:.4}"));
    format!(
        "{}, {} tokens in ({} cached), {} out{cost}",
        counted(requests, "request"),
        usage.input,
        usage.cached,
        usage.output
    )
}
