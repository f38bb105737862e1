//! Systems for which Wrench has no sandbox.

use super::Plan;

pub enum Confiner {}

impl Confiner {
    pub fn probe() -> Result<Self, String> {
        Err(format!("Wrench has no sandbox for {}", std::env::consts::OS))
    }

    pub fn gaps(&self) -> Vec<&'static str> {
        match *self {}
    }

    pub fn prepare(&self, _: &Plan) -> std::io::Result<crate::process::Confine> {
        match *self {}
    }
}
