//! `ctx.ui`: notices, questions, and the look of the shell.

use std::rc::Rc;

use super::{Ctx, Methods, arguments::AgentArgument, methods};
use crate::{
    agent::{Format, approver, veto},
    app::{CardRenderer, PageSpec, StatusPart, Styled, Theme},
    kernel::{Callback, Effect, Level, Origin, Result, bail},
    sandbox::Power,
};

pub const METHODS: Methods<Ctx> =
    methods!(now: notify, print, theme, status, card, page, set_draft; later: ask, focus);

fn notify(ctx: &Rc<Ctx>, (text, level): (String, Option<Level>)) -> Result<()> {
    ctx.notice(level.unwrap_or_default(), &text);
    Ok(())
}

fn print(ctx: &Rc<Ctx>, (Styled(mut spans), format): (Styled, Option<Format>)) -> Result<()> {
    let size = spans.iter().map(|span| span.text.len()).sum::<usize>() + 256;
    if !ctx.identity.allowances.printing.admits(size) {
        bail!(Limit, "a plugin may print 32 MB a second");
    }
    for span in &mut spans {
        ctx.sandbox().env.redact_in_place(&mut span.text);
    }
    ctx.runtime().frontend.print(spans, format.unwrap_or_default());
    Ok(())
}

async fn ask(
    ctx: Rc<Ctx>,
    (question, choices): (String, Option<Vec<String>>),
) -> Result<Option<String>> {
    Origin::current().require_no_phase("ask the user")?;
    let choices = choices.unwrap_or_default();
    if choices.len() > 100 || choices.iter().chain([&question]).any(|text| text.len() > 64 << 10) {
        bail!(Limit, "a question has at most 100 choices, and 64 KB in each part");
    }
    let question = ctx.sandbox().env.redact(&question).into_owned();
    Ok(approver::ask(ctx.runtime(), question, choices).await)
}

fn set_draft(ctx: &Rc<Ctx>, (text,): (String,)) -> Result<bool> {
    ctx.require(Power::Input, "change what is being typed")?;
    if text.len() > 1 << 20 {
        bail!(Limit, "a draft is at most 1 MB");
    }
    Ok(ctx.runtime().frontend.set_draft(text))
}

fn theme(ctx: &Rc<Ctx>, (theme,): (Theme,)) -> Result<Effect> {
    ctx.app.look.themes.add(&ctx.scope, "theme", Rc::new(theme))
}

fn status(ctx: &Rc<Ctx>, (part,): (StatusPart,)) -> Result<Effect> {
    ctx.app.look.status.add(&ctx.scope, &format!("status:{}", part.name), Rc::new(part))
}

fn card(ctx: &Rc<Ctx>, (tool, draw): (String, Callback)) -> Result<Effect> {
    ctx.require(Power::Observe, "see tool calls")?;
    ctx.app.look.cards.add(
        &ctx.scope,
        &format!("card:{tool}"),
        Rc::new(CardRenderer { tool, draw }),
    )
}

fn page(ctx: &Rc<Ctx>, (page,): (PageSpec,)) -> Result<Effect> {
    ctx.register(ctx.priority(false), &ctx.app.pages, &page.name.clone(), page)
}

async fn focus(ctx: Rc<Ctx>, (AgentArgument(agent),): (AgentArgument,)) -> Result<()> {
    ctx.require(Power::Steer, "switch sessions")?;
    let from = ctx.acting_agent().map(|current| current.root());
    veto::before_switch(from.as_ref(), &agent.root()).await?;
    ctx.runtime().frontend.focus(agent.root().id.clone());
    Ok(())
}
