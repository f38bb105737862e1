//! A list to pick from, with a filter and a preview.

use std::{collections::BTreeSet, rc::Rc};

use super::{block::Block, device::Size, editor::Editor, list::List, panels::Surface};
use crate::{
    agent::Pick,
    app::{Action, Key},
    present::{
        drawing::{Canvas, Drawing, Subject},
        line::{Line, span},
    },
};

const MAX_LIST_ROWS: usize = 8;
const MAX_PREVIEW_ROWS: usize = 12;

pub enum Picked {
    NotYet,
    Nothing,
    Positions(Vec<usize>),
}

pub struct Picker {
    pick: Rc<Pick>,
    surface: Surface,
    list: List,
    filter: Editor,
    marked: BTreeSet<usize>,
    /// With the position of its item.
    preview: Option<(usize, Drawing)>,
}

impl Picker {
    pub fn new(pick: Rc<Pick>, surface: Surface) -> Self {
        let mut list = List::new(pick.items.clone());
        list.select(pick.selected.unwrap_or(1).saturating_sub(1));
        let marked = pick.marked_at_first().into_iter().collect();
        let mut picker =
            Self { pick, surface, list, filter: Editor::default(), marked, preview: None };
        picker.follow_selection();
        picker
    }

    pub fn press(&mut self, key: &Key) -> Picked {
        let marks = key.name() == "tab" || key.name() == "space" && self.filter.is_empty();
        match (Action::of_default_key(key.name()), key.text()) {
            (Some(Action::Stop), _) => return Picked::Nothing,
            (Some(Action::Send), _) => return self.picked(),
            _ if marks && self.pick.many => self.toggle(),
            _ if self.list.navigate(key.name()) => {}
            (Some(Action::Edit(edit)), _) => {
                let before = self.filter.text();
                self.filter.apply(edit);
                if self.filter.text() != before {
                    self.list.filter(&self.filter.text(), true);
                }
            }
            (_, Some(text)) => self.type_text(text),
            _ => {}
        }
        self.follow_selection();
        Picked::NotYet
    }

    fn picked(&self) -> Picked {
        // To take every mark away is a choice too.
        let had_marks = !self.pick.marked_at_first().is_empty();
        if had_marks || !self.marked.is_empty() {
            return Picked::Positions(self.marked.iter().copied().collect());
        }
        self.list.selected().map_or(Picked::NotYet, |position| Picked::Positions(vec![position]))
    }

    pub fn type_text(&mut self, text: &str) {
        self.filter.insert(&text.replace('\n', " "));
        self.list.filter(&self.filter.text(), true);
        self.follow_selection();
    }

    fn toggle(&mut self) {
        if let Some(position) = self.list.selected()
            && !self.marked.remove(&position)
        {
            self.marked.insert(position);
        }
    }

    fn follow_selection(&mut self) {
        let selected = self.list.selected();
        if selected == self.preview.as_ref().map(|(position, _)| *position) {
            return;
        }
        self.preview = selected.zip(self.pick.preview.clone()).map(|(position, draw)| {
            let item = self.pick.items[position].source.clone();
            let device = self.surface.device.clone();
            let drawing = self.surface.start(Subject {
                what: "the picker's preview".to_owned(),
                draw,
                arguments: Box::new(move || vec![item.clone(), (device.size().width() - 4).into()]),
                changes: vec![self.surface.session_changes.clone()],
            });
            (position, drawing)
        });
    }

    pub fn canvas(&self) -> Option<Rc<Canvas>> {
        self.preview.as_ref().map(|(_, drawing)| drawing.canvas())
    }

    pub fn draw(&self, size: Size) -> Block {
        let width = size.width();
        let title = vec![span(self.pick.title.replace('\n', " "), "bold")];
        let mut block = Block { rows: vec![title], cursor: None };
        block.append(self.filter.draw(&vec![span("› ", "muted")], width, 1));
        if let Some(row) = block.rows.last_mut().filter(|_| self.filter.is_empty()) {
            row.push(span("type to filter", "muted"));
        }

        let mark = |position: usize| match (self.pick.many, self.marked.contains(&position)) {
            (false, _) => Line::new(),
            (true, false) => vec![span("○ ", "muted")],
            (true, true) => vec![span("● ", "success")],
        };
        block.rows.extend(self.list.draw(width, MAX_LIST_ROWS.min(size.rows / 3).max(1), mark));
        if self.list.len() == 0 {
            block.rows.push(vec![span("  nothing fits", "muted")]);
        }
        if let Some((_, preview)) = &self.preview {
            let room = size.rows.saturating_sub(block.rows.len() + 6).min(MAX_PREVIEW_ROWS);
            let lines = preview.lines().into_iter().take(room);
            block.rows.push(Line::new());
            block.rows.extend(lines.map(|line| [vec![span("  │ ", "muted")], line].concat()));
        }
        block
    }

    pub fn hint(&self) -> &'static str {
        match self.pick.many {
            true => "Tab marks · Enter picks · Esc closes",
            false => "Enter picks · Esc closes",
        }
    }
}
