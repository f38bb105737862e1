//! The declared MCP servers, each handed to the plugins that serve them for as long as it stands.

use std::rc::Rc;

use super::ServerSpec;
use crate::{
    kernel::{EffectList, Result, Scope, bail},
    sandbox::Rights,
};

const MAX_SERVERS: usize = 500;

pub struct McpServer {
    pub name: String,
    pub spec: ServerSpec,
    /// It stands until this ends. The scope's owner is named as its source.
    pub scope: Rc<Scope>,
    /// The rights of the plugin that declared it, which bind it. None for the user's own.
    pub sponsor: Option<Rc<Rights>>,
}

type Consumer = Box<dyn Fn(&Rc<McpServer>)>;

#[derive(Default)]
pub struct McpServers {
    declared: EffectList<McpServer>,
    consumers: EffectList<Consumer>,
}

impl McpServers {
    pub fn declare(&self, server: McpServer) -> Result<()> {
        if self.declared.items().len() >= MAX_SERVERS {
            bail!(Limit, "at most {MAX_SERVERS} MCP servers can be declared");
        }
        let server = Rc::new(server);
        self.declared.add(&server.scope, &format!("mcp:{}", server.name), server.clone())?;
        for consumer in self.consumers.items() {
            consumer(&server);
        }
        Ok(())
    }

    pub fn list(&self) -> Vec<Rc<McpServer>> {
        self.declared.items()
    }

    /// One of the user's own.
    pub fn declare_own(&self, scope: &Rc<Scope>, name: &str, spec: ServerSpec) -> Result<()> {
        self.declare(McpServer { name: name.to_owned(), spec, scope: scope.clone(), sponsor: None })
    }

    /// Calls `consumer` for each server, now and until `scope` ends.
    pub fn subscribe(&self, scope: &Rc<Scope>, consumer: Consumer) -> Result<()> {
        let consumer = Rc::new(consumer);
        self.consumers.add(scope, "mcp", consumer.clone())?;
        for server in self.declared.items() {
            consumer(&server);
        }
        Ok(())
    }
}
