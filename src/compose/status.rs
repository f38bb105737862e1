//! What the user is told when a row changes state.

use crate::{
    host::SERVICE_NAMES,
    kernel::{Kernel, Level, Row, State, text::nearest},
};

/// What is wrong with the row, if anything is.
pub fn problem(kernel: &Kernel, row: &Row) -> Option<(Level, String)> {
    let id = &row.id;
    let stakes = match row.required.get() {
        true => "\n  it is required, so every tool call is denied until it is active",
        false => "",
    };
    Some(match (kernel.state(row), &*row.reload_error.borrow()) {
        (State::Failed(error), _) => {
            (Level::Error, format!("plugin `{id}` failed: {error}{stakes}"))
        }
        (_, Some(error)) => (
            Level::Error,
            format!("plugin `{id}` was not reloaded: {error}\n  the last good version goes on"),
        ),
        (State::Pending(services), _) => {
            (Level::Warning, format!("plugin `{id}` is {}{stakes}", waiting_for(kernel, &services)))
        }
        _ => return None,
    })
}

/// For a row with no problem. `first` is set when it is new, or was disabled.
pub fn news(row: &Row, first: bool) -> String {
    let state = match (row.is_active(), first) {
        (false, _) => "disabled",
        (true, true) => "loaded",
        (true, false) => "reloaded",
    };
    format!("plugin `{}` is {state}", row.id)
}

pub fn waiting_for(kernel: &Kernel, services: &[String]) -> String {
    let provided = kernel.services.list(None);
    let known = || SERVICE_NAMES.into_iter().chain(provided.iter().map(|it| it.name.as_str()));
    let one = |name: &String| match nearest(name, known()) {
        Some(near) => format!("`{name}` (did you mean `{near}`?)"),
        None => format!("`{name}`"),
    };
    format!(
        "waiting for the service {}",
        services.iter().map(one).collect::<Vec<_>>().join(" and ")
    )
}
