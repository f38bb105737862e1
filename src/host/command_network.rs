//! Gives a confined command its proxy, for as long as anything of it runs.

use std::{collections::BTreeMap, rc::Rc, time::Duration};

use tokio::task::spawn_local;

use super::{
    Ctx,
    network_policy::{NetworkPolicy, Reports},
};
use crate::{
    kernel::{Result, error},
    net::Proxy,
    process::{Child, Launch},
    sandbox::Loopback,
};

const HTTP_VARIABLES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
/// A tool prefers these to the usual ones, and what they name is out of a command's reach.
const TOOL_VARIABLES: [&str; 5] = [
    "CARGO_HTTP_PROXY",
    "NPM_CONFIG_HTTPS_PROXY",
    "NPM_CONFIG_NOPROXY",
    "NPM_CONFIG_PROXY",
    "PIP_PROXY",
];

pub(super) struct CommandNetwork {
    policy: Rc<NetworkPolicy>,
    proxy: Proxy,
}

impl CommandNetwork {
    pub fn open(ctx: &Ctx, loopback: &Rc<Loopback>, line: &str) -> Result<Self> {
        let policy = Rc::new(NetworkPolicy::new(ctx, line));
        let proxy = ctx.runtime().bridge.open(loopback, &policy.services()?, policy.clone());
        let proxy = proxy.map_err(|cause| error!(Failed, "cannot open a proxy: {cause}"))?;
        Ok(Self { policy, proxy })
    }

    /// Points the command at the proxy, except in the variables that its caller has `given`.
    pub fn set_variables(&self, launch: &mut Launch, given: &BTreeMap<String, String>) {
        launch.variables.retain(|name, _| {
            let name = name.to_string_lossy();
            given.contains_key(&*name) || !TOOL_VARIABLES.contains(&name.to_uppercase().as_str())
        });
        let address = self.proxy.address;
        // Even ALL_PROXY says http: some clients fail on the mere sight of a SOCKS address.
        let http = HTTP_VARIABLES.map(|name| (name, format!("http://{address}")));
        let others = [
            ("SOCKS_PROXY", format!("socks5h://{address}")),
            ("NO_PROXY", "localhost,127.0.0.1,::1,0.0.0.0".to_owned()),
        ];
        let both_cases = |(name, value): (&str, String)| {
            [(name.to_owned(), value.clone()), (name.to_lowercase(), value)]
        };
        let node = ("NODE_USE_ENV_PROXY".to_owned(), "1".to_owned());
        for (name, value) in http.into_iter().chain(others).flat_map(both_cases).chain([node]) {
            if !given.contains_key(&name) {
                launch.variables.insert(name.into(), value.into());
            }
        }
    }

    pub fn serve(self, child: &Rc<Child>) -> Rc<Reports> {
        let child = self.policy.child.get_or_init(|| child.clone()).clone();
        let proxy = self.proxy;
        spawn_local(async move {
            child.exit().await;
            while child.is_alive() {
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
            drop(proxy);
        });
        self.policy.reports.clone()
    }
}
