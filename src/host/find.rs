//! `fs.find`: files and folders by any part of their path, quickly enough for each key that is typed.

use std::rc::Rc;

use serde::Deserialize;

use super::Ctx;
use crate::kernel::{Result, Value, off_thread};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 10_000;
/// A longer query is no part of a path, and matches nothing.
const MAX_QUERY_BYTES: usize = 1000;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Options {
    limit: Option<usize>,
}

pub(super) async fn find(
    ctx: Rc<Ctx>,
    (query, options): (String, Option<Options>),
) -> Result<Value> {
    let limit = options.and_then(|it| it.limit).unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT);
    let root = ctx.readable(".")?;
    let hidden = ctx.sandbox().hidden_below(&ctx.actor(), &root)?;
    let secrets = ctx.sandbox().patterns_hidden_from(&ctx.actor());
    let listing = ctx.identity.listing.get(&root, hidden).await?;
    let found: Vec<String> = off_thread(move |cancel| {
        let query = query.trim();
        let paths: Box<dyn Iterator<Item = &str>> = match query.strip_prefix("./").unwrap_or(query)
        {
            "" => Box::new(listing.top()),
            query if query.len() > MAX_QUERY_BYTES => return Ok(Vec::new()),
            query => Box::new(listing.matching(query, cancel)),
        };
        let shown = paths.filter(|path| !secrets.matches(&root.join(path)));
        Ok(shown.take(limit).map(str::to_owned).collect())
    })
    .await?;
    Ok(found.into_iter().map(Value::from).collect())
}
