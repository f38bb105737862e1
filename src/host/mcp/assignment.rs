//! A server, as one plugin has it.

use std::rc::Rc;

use crate::{app::McpServer, host::Ctx, kernel::Result, sandbox::Rights};

pub(super) struct Assignment {
    /// Ends with the plugin or the server, whichever goes first.
    pub ctx: Rc<Ctx>,
    pub server: Rc<McpServer>,
}

impl Assignment {
    /// The rights with which the server is run or reached.
    pub fn rights(&self) -> Result<Rc<Rights>> {
        match &self.server.sponsor {
            Some(rights) => Ok(rights.clone()),
            None => self.ctx.sandbox().own_rights().map(Rc::new),
        }
    }
}
