//! The methods that draw the web page.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, json};

use super::{Api, api::Nothing};
use crate::{
    host,
    kernel::{Json, Origin, Result, within},
};

const RENDER_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Named {
    name: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Texts {
    texts: Vec<String>,
}

pub(super) fn look(api: &Api, _: Nothing) -> Json {
    let mut light = Map::new();
    let mut dark = Map::new();
    for theme in api.app.look.themes.items_for(None) {
        light.extend(theme.web.light.iter().map(|(name, it)| (name.clone(), json!(it))));
        dark.extend(theme.web.dark.iter().map(|(name, it)| (name.clone(), json!(it))));
    }
    let pages = api.app.pages.list(None);
    let pages: Json =
        pages.iter().map(|it| json!({ "name": it.name, "title": it.title })).collect();
    json!({ "light": light, "dark": dark, "pages": pages })
}

pub(super) async fn page(api: &Api, Named { name }: Named) -> Result<Json> {
    let page = api.app.pages.find(&name, None)?;
    let render =
        Origin::host().read_only().run(within(RENDER_TIMEOUT, page.render.call(Vec::new())));
    let html: String = render.await?.decode().map_err(|it| it.within("what `render` returned"))?;
    Ok(html.into())
}

pub(super) fn markdown(Texts { texts }: Texts) -> Json {
    texts.iter().map(|markdown| host::rendered(markdown)).collect()
}
