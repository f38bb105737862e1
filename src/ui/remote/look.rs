//! The methods that draw the web page.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, json};

use super::{Api, api::Nothing};
use crate::{
    host,
    kernel::{Json, Origin, Result, within},
    present::Painter,
};

const RENDER_TIMEOUT: Duration = Duration::from_secs(30);
/// Plugins subtract from the width that they get, and repeat text to fill it.
const MIN_WIDTH: usize = 20;
const MAX_WIDTH: usize = 1000;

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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Watch {
    session: String,
    width: usize,
    /// The SDK's only client is the first.
    #[serde(default)]
    client: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Preview {
    session: String,
    id: u64,
    position: usize,
    width: usize,
}

pub(super) fn watch_panels(api: &Api, Watch { session, width, client }: Watch) -> Result<Json> {
    let painter = Painter::new(api.app.clone(), api.agent(&session)?);
    api.remote.watch_panels(client, painter, width.clamp(MIN_WIDTH, MAX_WIDTH))?;
    Ok(Json::Null)
}

pub(super) async fn preview(
    api: &Api,
    Preview { session, id, position, width }: Preview,
) -> Result<Json> {
    let painter = Painter::new(api.app.clone(), api.agent(&session)?);
    let picker = api.remote.picker(id)?;
    Ok(json!(picker.preview(painter, position, width.clamp(MIN_WIDTH, MAX_WIDTH)).await?))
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
