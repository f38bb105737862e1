//! The interfaces that another program or a browser drives.

use std::rc::Rc;

use super::{DONE, Signals, with_plugins};
use crate::{
    agent::Opening,
    compose::{Composer, Setup},
    kernel::Result,
    net::Site,
    ui::{self, Acp, Remote, Sdk},
};

pub async fn sdk(setup: Setup, usual: Opening) -> Result<u8> {
    let sdk = Sdk::open();
    let work = async |composer: &Rc<Composer>| {
        sdk.run(&composer.shared, usual).await;
        Ok(DONE)
    };
    let status = with_plugins(setup, sdk.remote.clone(), work).await;
    sdk.close().await;
    status
}

pub async fn acp(setup: Setup, usual: Opening) -> Result<u8> {
    Ok(Acp::serve(setup, usual, Signals::all()?.next()).await)
}

pub async fn web(setup: Setup, usual: Opening, port: u16) -> Result<u8> {
    let (site, remote) = (Site::bind(port)?, Remote::new());
    let work = async |composer: &Rc<Composer>| {
        ui::web::serve(site, remote.clone(), composer.shared.clone(), usual).await
    };
    with_plugins(setup, remote.clone(), work).await
}
