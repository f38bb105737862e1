use crate::{agent::*, host::Shared, kernel::*, sandbox::Places};
use std::rc::Rc;
pub struct Repl;
impl Repl {
    pub fn open(_: &Places) -> Result<Rc<Self>> {
        Ok(Rc::new(Self))
    }
    pub fn close(&self) {}
    pub async fn run(&self, _: &Rc<Shared>, _: Rc<Agent>, _: Option<String>) -> u8 {
        0
    }
}
impl Frontend for Repl {
    fn event(&self, _: &Rc<Agent>, _: Event) {}
    fn notice(&self, _: Level, _: &str) {}
    fn print(&self, _: Vec<Span>, _: Format) {}
}
