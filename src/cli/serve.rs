//! The interfaces that another program or a browser drives.

use std::rc::Rc;

use super::{exit::DONE, signals::Signals, supervise::with_plugins};
use crate::{
    agent::Opening,
    compose::{Composer, Setup},
    kernel::Result,
    net::HttpServer,
    ui::{self, Acp, Remote, Sdk},
};

pub async fn sdk(setup: Setup, defaults: Opening) -> Result<u8> {
    let sdk = Sdk::open();
    let work = async |composer: &Rc<Composer>| {
        sdk.run(&composer.app, defaults).await;
        Ok(DONE)
    };
    let status = with_plugins(setup, sdk.remote.clone(), work).await;
    sdk.close().await;
    status
}

pub async fn acp(setup: Setup, defaults: Opening) -> Result<u8> {
    Ok(Acp::serve(setup, defaults, Signals::all()?.next()).await)
}

pub async fn web(setup: Setup, defaults: Opening, port: u16) -> Result<u8> {
    let server = HttpServer::bind(port)?;
    let remote = Remote::new();
    remote.enable_pickers();
    let work = async |composer: &Rc<Composer>| {
        ui::web::serve(server, remote.clone(), composer.app.clone(), defaults).await
    };
    with_plugins(setup, remote.clone(), work).await
}
