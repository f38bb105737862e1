//! `ctx.ui`: notices, questions, and the look of the shell.

use std::rc::Rc;

use super::{
    Ctx, Methods,
    arguments::AgentArgument,
    hand_over::hand_over,
    methods,
    ui_input::{act, bind, complete, draft, key, keys, on_paste, overlay, set_draft},
};
use crate::{
    agent::{Cue, Format, Pick, approver, veto},
    app::{CardRenderer, Drawn, PageSpec, PanelSpec, StatusPart, Styled, Theme},
    kernel::{Callback, Effect, Level, Origin, Priority, Result, Value, bail, text},
    sandbox::Power,
};

pub const METHODS: Methods<Ctx> = methods!(
    now: notify, print, theme, status, card, page, panel, alert, title, copy, key, keys, bind,
        complete, on_paste, draft, set_draft, act;
    later: ask, pick, overlay, hand_over, focus
);

const MAX_ITEMS: usize = 50_000;
const MAX_LABEL: usize = 500;
const MAX_COPY: usize = 1 << 20;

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

async fn pick(ctx: Rc<Ctx>, (mut pick,): (Pick,)) -> Result<Value> {
    Origin::current().require_no_phase("ask the user")?;
    if pick.items.len() > MAX_ITEMS {
        bail!(Limit, "a picker has at most {MAX_ITEMS} items");
    }
    if pick.items.is_empty() {
        return Ok(Value::Nil);
    }
    let shown = |text: &str| text::excerpt(&ctx.sandbox().env.redact(text), MAX_LABEL);
    pick.title = shown(&pick.title);
    for item in &mut pick.items {
        item.label = shown(&item.label);
        item.detail = item.detail.as_deref().map(shown);
    }
    let pick = Rc::new(pick);
    let picked = ctx.until_unload(approver::pick(ctx.runtime(), pick.clone())).await;
    let Some(positions) = picked.flatten() else {
        return Ok(Value::Nil);
    };
    let mut chosen = positions.iter().filter_map(|at| Some(pick.items.get(*at)?.source.clone()));
    Ok(if pick.many { chosen.collect() } else { chosen.next().into() })
}

/// False where there is no terminal, or the plugin floods it.
fn cue(ctx: &Ctx, cue: Cue) -> bool {
    let screen = ctx.runtime().frontend.screen();
    let Some(screen) = screen.filter(|_| ctx.identity.allowances.notices.admits(1)) else {
        return false;
    };
    screen.cue(cue);
    true
}

fn one_line(ctx: &Ctx, text: &str) -> String {
    let text = text::clean(&ctx.sandbox().env.redact(text)).replace(['\n', '\t'], " ");
    text::excerpt(&text, MAX_LABEL)
}

fn alert(ctx: &Rc<Ctx>, (text,): (String,)) -> Result<bool> {
    Ok(cue(ctx, Cue::Alert(one_line(ctx, &text))))
}

fn title(ctx: &Rc<Ctx>, (text,): (String,)) -> Result<bool> {
    Ok(cue(ctx, Cue::Title(one_line(ctx, &text))))
}

fn copy(ctx: &Rc<Ctx>, (text,): (String,)) -> Result<bool> {
    if text.len() > MAX_COPY {
        bail!(Limit, "at most {} MB can be copied", MAX_COPY >> 20);
    }
    Ok(cue(ctx, Cue::Copy(text::clean(&ctx.sandbox().env.redact(&text)))))
}

fn panel(ctx: &Rc<Ctx>, (spec,): (PanelSpec,)) -> Result<Effect> {
    let label = format!("panel:{}", spec.name);
    let panel = Drawn { spec, changes: ctx.identity.budget.changes() };
    ctx.app.look.panels.add(&ctx.scope, &label, Rc::new(panel))
}

fn theme(ctx: &Rc<Ctx>, (theme,): (Theme,)) -> Result<Effect> {
    ctx.app.look.themes.add(&ctx.scope, "theme", Rc::new(theme))
}

fn status(ctx: &Rc<Ctx>, (spec,): (StatusPart,)) -> Result<Effect> {
    let label = format!("status:{}", spec.name);
    let part = Drawn { spec, changes: ctx.identity.budget.changes() };
    ctx.app.look.status.add(&ctx.scope, &label, Rc::new(part))
}

fn card(ctx: &Rc<Ctx>, (tool, draw): (String, Callback)) -> Result<Effect> {
    ctx.require(Power::Observe, "see tool calls")?;
    let label = format!("card:{tool}");
    let is_fallback = ctx.priority(false) != Priority::Normal;
    ctx.app.look.cards.add(&ctx.scope, &label, Rc::new(CardRenderer { tool, draw, is_fallback }))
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
