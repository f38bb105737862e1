//! `ctx.ui`: notices, questions, and the look of the shell.

use std::{collections::BTreeMap, rc::Rc};

use serde::{Deserialize, Deserializer, Serialize, de::Error as _};

use super::{Ctx, Methods, agent::AgentArgument, methods};
use crate::{
    agent::{Format, Span},
    kernel::{Callback, Effect, EffectList, Level, Origin, Result, Value, bail},
    sandbox::Power,
};

pub const METHODS: Methods<Ctx> =
    methods!(now: notify, print, theme, status, card, page, focus; later: ask);

#[derive(Default)]
pub struct Look {
    pub themes: EffectList<Theme>,
    pub status: EffectList<StatusPart>,
    /// By the name of the tool, or `*`.
    pub cards: EffectList<(String, Callback)>,
}

#[derive(Clone, Default)]
pub struct Styled(pub Vec<Span>);

impl<'de> Deserialize<'de> for Styled {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(source)?;
        match value.as_text() {
            Some(text) => Ok(Self(vec![Span { text: text.into_owned(), style: None }])),
            None => value.decode().map(Self).map_err(|error| {
                D::Error::custom(format!("not a string or spans: {}", error.message))
            }),
        }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Theme {
    pub styles: BTreeMap<String, String>,
    pub prompt: Option<Styled>,
    pub spinner: Option<Vec<String>>,
    pub bullet: Option<String>,
    pub web: Variables,
}

/// CSS variables, by their names without the dashes.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Variables {
    pub light: BTreeMap<String, String>,
    pub dark: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PageSpec {
    name: String,
    pub title: String,
    pub render: Callback,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatusPart {
    pub name: String,
    #[serde(default)]
    pub order: f64,
    pub text: Callback,
}

fn notify(ctx: &Rc<Ctx>, (text, level): (String, Option<Level>)) -> Result<()> {
    ctx.shared.notice(level.unwrap_or_default(), &text);
    Ok(())
}

fn print(ctx: &Rc<Ctx>, (Styled(mut spans), format): (Styled, Option<Format>)) -> Result<()> {
    if !ctx.shared.printed.admits(spans.iter().map(|span| span.text.len()).sum::<usize>() + 256) {
        bail!(Limit, "plugins may print 32 MB a second");
    }
    spans.iter_mut().for_each(|span| span.text = ctx.sandbox().env.redact(&span.text).into_owned());
    ctx.runtime().frontend.print(spans, format.unwrap_or_default());
    Ok(())
}

async fn ask(
    ctx: Rc<Ctx>,
    (question, choices): (String, Option<Vec<String>>),
) -> Result<Option<String>> {
    Origin::current().require_free("ask the user")?;
    let choices = choices.unwrap_or_default();
    if choices.len() > 100 || choices.iter().chain([&question]).any(|text| text.len() > 64 << 10) {
        bail!(Limit, "a question has at most 100 choices, and 64 KB in each part");
    }
    Ok(ctx.runtime().ask(ctx.sandbox().env.redact(&question).into_owned(), choices).await)
}

fn theme(ctx: &Rc<Ctx>, (theme,): (Theme,)) -> Result<Effect> {
    ctx.shared.look.themes.add(&ctx.scope, "theme", Rc::new(theme))
}

fn status(ctx: &Rc<Ctx>, (part,): (StatusPart,)) -> Result<Effect> {
    ctx.shared.look.status.add(&ctx.scope, &format!("status:{}", part.name), Rc::new(part))
}

fn card(ctx: &Rc<Ctx>, (tool, draw): (String, Callback)) -> Result<Effect> {
    ctx.require(Power::Observe, "see tool calls")?;
    ctx.shared.look.cards.add(&ctx.scope, &format!("card:{tool}"), Rc::new((tool, draw)))
}

fn page(ctx: &Rc<Ctx>, (page,): (PageSpec,)) -> Result<Effect> {
    ctx.register(ctx.priority(false), &ctx.shared.pages, &page.name.clone(), page)
}

fn focus(ctx: &Rc<Ctx>, (AgentArgument(agent),): (AgentArgument,)) -> Result<()> {
    ctx.require(Power::Steer, "switch sessions")?;
    ctx.runtime().frontend.focus(agent.root());
    Ok(())
}
