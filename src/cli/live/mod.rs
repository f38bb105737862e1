//! `wrench doctor --live`: a short real conversation with the configured model, and what it proves.

mod budget;
mod checks;
mod conversation;
mod exchange;
mod finding;
mod meter;
mod subject;

use std::rc::Rc;

use budget::Budget;
use conversation::Conversation;
use subject::Subject;

use super::{
    arguments::Global,
    exit::{DONE, FAILED},
    supervise::with_plugins,
};
use crate::{
    agent::{Approval, ApprovalKind, Authority, approver},
    compose::{Composer, Setup},
    kernel::{Result, text::counted},
    session::Usage,
    ui::{self, Console},
};

pub async fn run(setup: Setup, global: &Global) -> Result<u8> {
    let work = async |composer: &Rc<Composer>| {
        let runtime = &composer.app.runtime;
        let subject = Subject::configured(composer, global).await?;
        let budget = Budget::new(&subject)?;
        let statement = budget.statement(&subject);
        let approval = Approval {
            kind: ApprovalKind::Plugin,
            subject: subject.model.id.clone(),
            title: format!("hold a test conversation with {}", subject.model.id),
            detail: String::new(),
            reason: None,
            plugin: "wrench".into(),
            authority: Authority::Flag,
            prefix: None,
        };
        ui::err(&statement);
        approver::approve(runtime, approval).await?;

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
