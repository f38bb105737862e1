//! Levels of reasoning effort, of which each model has only some.

pub const OFF: &str = "off";
/// Lowest first.
pub const LEVELS: [&str; 7] = [OFF, "minimal", "low", "medium", "high", "xhigh", "max"];
pub const OF_MESSAGES: [&str; 6] = [OFF, "low", "medium", "high", "xhigh", "max"];
pub const OF_DEEPSEEK: [&str; 4] = [OFF, "low", "high", "max"];

/// Takes OpenAI's word for off too.
pub fn rank(level: &str) -> Option<usize> {
    let level = if level == "none" { OFF } else { level };
    LEVELS.iter().position(|known| *known == level)
}

/// A tie goes to the higher level, and reasoning is turned off only for whoever asks for that. A word that
/// is no level here is passed on, for servers with levels of their own.
pub fn nearest<'a>(wanted: &'a str, supported: &[&str]) -> Option<&'a str> {
    let Some(wanted_rank) = rank(wanted) else { return Some(wanted) };
    let ranks = supported.iter().filter_map(|level| rank(level));
    let candidates = ranks.filter(|rank| *rank > 0 || wanted_rank == 0);
    let best =
        candidates.min_by_key(|rank| (rank.abs_diff(wanted_rank), std::cmp::Reverse(*rank)))?;
    Some(LEVELS[best])
}

/// As OpenAI and its imitators spell it.
pub fn openai_name(level: &str) -> &str {
    if level == OFF { "none" } else { level }
}
