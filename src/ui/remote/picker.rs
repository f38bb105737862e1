//! A picker that waits for a client's answer.

use std::{cell::OnceCell, rc::Rc};

use serde_json::json;

use crate::{
    agent::{Pick, PickItem},
    kernel::{Json, Result, bail, error, text::clean},
    present::{Painter, line::Line},
};

pub struct Picker {
    pick: Rc<Pick>,
    /// The first that drew a preview. It remembers faults, so that each is told of once.
    painter: OnceCell<Painter>,
}

impl Picker {
    pub fn new(pick: Rc<Pick>) -> Self {
        Self { pick, painter: OnceCell::new() }
    }

    /// The parameters of the `pick` notification.
    pub fn describe(&self) -> Json {
        let Pick { title, items, many, selected, preview, .. } = &*self.pick;
        let describe_item = |item: &PickItem| {
            let detail = item.detail.as_deref().map(clean);
            json!({ "label": clean(&item.label), "detail": detail })
        };
        json!({
            "title": clean(title),
            "items": items.iter().map(describe_item).collect::<Json>(),
            "many": many,
            "selected": selected.unwrap_or(1).min(items.len()).saturating_sub(1),
            "marked": self.pick.marked_at_first(),
            "preview": preview.is_some(),
        })
    }

    /// A client's answer, in the order of the items and with each only once.
    pub fn accept(&self, mut positions: Vec<usize>) -> Result<Vec<usize>> {
        positions.sort_unstable();
        positions.dedup();
        let Some(last) = positions.last() else {
            if !self.pick.marked_at_first().is_empty() {
                return Ok(positions);
            }
            bail!(Invalid, "`positions` is empty; leave it out to decline");
        };
        self.item(*last)?;
        if positions.len() > 1 && !self.pick.many {
            bail!(Invalid, "this picker takes only one position");
        }
        Ok(positions)
    }

    pub async fn preview(
        &self,
        painter: Painter,
        position: usize,
        width: usize,
    ) -> Result<Vec<Line>> {
        let item = self.item(position)?;
        let Some(draw) = &self.pick.preview else { return Ok(Vec::new()) };
        let painter = self.painter.get_or_init(|| painter);
        let arguments = vec![item.source.clone(), width.into()];
        Ok(painter.lines("the picker's preview", draw, arguments).await)
    }

    fn item(&self, position: usize) -> Result<&PickItem> {
        let count = self.pick.items.len();
        self.pick.items.get(position).ok_or_else(|| {
            error!(Invalid, "there is no position {position}; the {count} items count from 0")
        })
    }
}
