//! Builds a Wrench from a set-up.

use std::rc::Rc;

use super::{Composer, Setup, testing};
use crate::{agent::Frontend, kernel::Result};

/// Nothing is read or mounted until `start` or `plan`.
pub fn boot(setup: Setup, frontend: Rc<dyn Frontend>) -> Result<Rc<Composer>> {
    Composer::new(setup, frontend, testing::test_attachment)
}
