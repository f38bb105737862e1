//! The screen of a Lua test: the REPL's own, drawn into memory.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use crate::{
    agent::Cue,
    kernel::{Value, object, text::clean},
    tui::{Device, Frame, History, Row, Size, Tui},
};

const DEFAULT_SIZE: Size = Size { columns: 80, rows: 24 };

pub struct TestScreen {
    pub tui: Rc<Tui>,
    pub memory: Rc<Memory>,
}

impl TestScreen {
    pub fn open() -> Self {
        let memory = Rc::new(Memory {
            size: Cell::new(DEFAULT_SIZE),
            finished: RefCell::default(),
            frame: RefCell::default(),
            cues: RefCell::default(),
        });
        Self { tui: Tui::open(memory.clone(), History::default()), memory }
    }
}

pub struct Memory {
    pub size: Cell<Size>,
    finished: RefCell<Vec<Row>>,
    frame: RefCell<Frame>,
    cues: RefCell<Vec<Value>>,
}

impl Memory {
    /// With the scrollback, and without styles.
    pub fn text(&self) -> String {
        let frame = self.frame.borrow();
        let finished = self.finished.borrow();
        let rows = finished.iter().filter(|_| !frame.is_full).chain(&frame.live);
        rows.map(|row| clean(&row.text).trim_end().to_owned()).collect::<Vec<_>>().join("\n")
    }

    pub fn cues(&self) -> Value {
        self.cues.borrow().iter().cloned().collect()
    }
}

impl Device for Memory {
    fn size(&self) -> Size {
        self.size.get()
    }

    fn draw(&self, mut frame: Frame) {
        self.finished.borrow_mut().append(&mut frame.finished);
        self.frame.replace(frame);
    }

    fn clear(&self) {
        self.finished.take();
    }

    fn cue(&self, cue: Cue) {
        self.cues.borrow_mut().push(match cue {
            Cue::Alert(text) => object! { "kind": "alert", "text": text },
            Cue::Title(text) => object! { "kind": "title", "text": text },
            Cue::Copy(text) => object! { "kind": "copy", "text": text },
        });
    }
}
