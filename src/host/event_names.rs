//! Tells the host's events from a plugin's own, and from slips that would never fire.

use crate::{
    agent::events::{self, ALL},
    kernel::{Result, bail, text::suggest},
    sandbox::Power,
    script::{Literal, Source, literal_calls},
};

/// What other agents call these events, as `letters` spells it.
const FOREIGN_NAMES: [(&str, &str); 13] = [
    ("toolcall", events::PRE_EXECUTE),
    ("pretooluse", events::PRE_EXECUTE),
    ("beforetool", events::PRE_EXECUTE),
    ("toolexecutionstart", events::BEFORE_RUN),
    ("posttooluse", events::POST_EXECUTE),
    ("aftertool", events::POST_EXECUTE),
    ("toolexecutionend", events::TOOL_RESULT),
    ("userpromptsubmit", events::INPUT),
    ("beforeagentstart", events::PRE_STEP),
    ("agentstart", events::TURN_START),
    ("agentend", events::TURN_END),
    ("sessionshutdown", events::SESSION_END),
    ("precompact", events::BEFORE_COMPACT),
];

pub(super) enum EventName {
    /// With the right that listening takes.
    Host(Option<Power>),
    Plugin,
    /// It could be a plugin's own, so it is accepted, with this warning.
    Misspelt(String),
}

/// The families of the host's events, such as `tools/` and `tool:`, are closed to plugins.
pub(super) fn is_reserved(event: &str) -> bool {
    let family = |name: &str| {
        name.split_once(['/', ':', '.']).map(|(family, _)| family.trim_end_matches('s').to_owned())
    };
    ALL.iter().any(|(known, _)| family(known) == family(event))
}

pub(super) fn classify(event: &str) -> Result<EventName> {
    if let Some((_, power)) = ALL.iter().find(|(known, _)| *known == event) {
        return Ok(EventName::Host(*power));
    }
    if is_reserved(event) {
        bail!(Invalid, "there is no event `{event}`{}", suggest(event, ALL.map(|it| it.0)));
    }
    Ok(probably_meant(event).map_or(EventName::Plugin, |meant| {
        EventName::Misspelt(format!(
            "Wrench never sends `{event}`, so its listener does not run; did you mean `{meant}`?"
        ))
    }))
}

fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphabetic).take(100).collect::<String>().to_lowercase()
}

fn probably_meant(event: &str) -> Option<&'static str> {
    let event = letters(event);
    let is_near = |name: &str| strsim::damerau_levenshtein(&event, &letters(name)) <= 1;
    // A plain word such as `start` is more likely the plugin's own than half of `turn/start`.
    let is_half =
        |name: &str| name.split_once('/').is_some_and(|(_, it)| it.contains('-') && is_near(it));
    let foreign = FOREIGN_NAMES.iter().find(|(name, _)| *name == event).map(|(_, ours)| *ours);
    foreign.or_else(|| ALL.iter().map(|it| it.0).find(|name| is_near(name) || is_half(name)))
}

/// A warning for each listener in the plugin's code whose event is written out, and wrong.
pub(super) fn lint(source: &Source) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for file in source.modules() {
        for Literal { line, argument, .. } in literal_calls(source, &file, "on")? {
            match argument.as_deref().map(classify) {
                Some(Ok(EventName::Misspelt(text))) => {
                    warnings.push(format!("{file}:{line}: {text}"))
                }
                Some(Err(error)) => warnings.push(format!("{file}:{line}: {}", error.message)),
                _ => {}
            }
        }
    }
    Ok(warnings)
}
