//! What the live rows hold, from top to bottom.

use std::time::Duration;

use super::{
    block::Block,
    device::{Frame, Position, Size},
    modal::{Content, Modal},
    palette::Palette,
    question::{Kind, OpenQuestion},
    shell::Shell,
};
use crate::{
    agent::OverlayPlace,
    app::PanelPlace,
    present::line::{self, Line, span},
};

pub const SPINNER_FRAME: Duration = Duration::from_millis(80);
const MAX_EDITOR_ROWS: usize = 12;
const MAX_MENU_ROWS: usize = 8;

/// `working` is how long the turn or the command has run.
pub fn frame(shell: &Shell, working: Option<Duration>) -> Frame {
    let size = shell.device.size();
    shell.transcript.borrow_mut().width = size.width();
    let palette = shell.transcript.borrow().palette.clone();
    let modal = shell.modals.top();
    if let Some(question) = &*shell.question.borrow() {
        // No plugin draws anything while the host asks, and no theme colours an approval.
        let palette = if question.kind == Kind::Open { palette } else { Palette::default() };
        return finish(shell, asking(shell, question, size), size, &palette);
    }
    if let Some(Content::Overlay(overlay)) = modal.as_ref().map(|modal| &modal.content)
        && overlay.place == OverlayPlace::Screen
    {
        let lines = overlay.drawing.lines().into_iter().take(size.rows);
        let live = lines.map(|row| palette.paint(&line::clip(&row, size.width()))).collect();
        return Frame { live, is_full: true, ..Frame::default() };
    }
    let mut block = Block::default();
    if shell.painter().is_some() {
        block.rows = above(shell, working, &palette);
        block.append(bottom(shell, modal.as_deref(), size, &palette));
    }
    finish(shell, block, size, &palette)
}

/// Cuts the rows to fit. What is too much goes at the top, unless the cursor is there.
fn finish(shell: &Shell, Block { rows, cursor }: Block, size: Size, palette: &Palette) -> Frame {
    let room = size.rows.max(2) - 1;
    let hidden = rows.len().saturating_sub(room).min(cursor.map_or(usize::MAX, |at| at.row));
    let shown = rows.iter().skip(hidden).take(room);
    Frame {
        finished: shell.transcript.borrow_mut().take_finished(),
        live: shown.map(|row| palette.paint(&line::clip(row, size.width()))).collect(),
        cursor: cursor
            .map(|at| Position { row: at.row - hidden, column: at.column.min(size.width()) }),
        is_full: false,
    }
}

fn asking(shell: &Shell, question: &OpenQuestion, size: Size) -> Block {
    let mut block = question.draw(size.width());
    block.rows.extend(shell.outbox.borrow().draw_messages());
    if !question.has_focus() && shell.shows_editor() {
        block.rows.push(Line::new());
        block.append(editor(shell, size, &Palette::default()));
    }
    block.rows.extend([rule(size), hint(question.hint(), size)]);
    block
}

/// The reply, the running calls, the panels and the waiting messages.
fn above(shell: &Shell, working: Option<Duration>, palette: &Palette) -> Vec<Line> {
    let transcript = shell.transcript.borrow();
    let turns = working.unwrap_or_default().div_duration_f32(SPINNER_FRAME);
    let spinner = vec![span(format!("{} ", palette.spinner(turns as usize)), "accent")];
    let mut rows = transcript.preview();
    rows.extend(shell.activity.borrow().draw(&spinner));
    if !rows.is_empty() || !transcript.is_spaced() {
        rows.push(Line::new());
    }
    let before = rows.len();
    if let Some(elapsed) = working {
        let verb = if transcript.is_thinking() { palette.thinking() } else { palette.working() };
        let words = format!("{verb} {}s · Ctrl-C or Esc stops", elapsed.as_secs());
        rows.push([spinner, vec![span(words, "muted")]].concat());
    }
    if shell.shows_editor() {
        rows.extend(shell.panels.borrow().rows(PanelPlace::Above));
    }
    rows.extend(shell.outbox.borrow().draw());
    if rows.len() > before {
        rows.push(Line::new());
    }
    rows
}

/// The editor or what has its place, and all that is under it.
fn bottom(shell: &Shell, modal: Option<&Modal>, size: Size, palette: &Palette) -> Block {
    let mut block = Block::default();
    let mut under = Vec::new();
    match modal.map(|modal| (&modal.content, modal.has_focus.get())) {
        Some((Content::Picker(picker), true)) => {
            block = picker.borrow().draw(size);
            block.rows.extend([rule(size), hint(picker.borrow().hint(), size)]);
            return block;
        }
        Some((Content::Picker(picker), false)) => {
            block.rows = picker.borrow().draw(size).rows;
            block.rows.push(Line::new());
            block.append(editor(shell, size, palette));
            under.push(hint("Tab goes to the list", size));
        }
        Some((Content::Overlay(overlay), _)) if overlay.place == OverlayPlace::Below => {
            block = editor(shell, size, palette);
            under = overlay.drawing.lines();
        }
        Some((Content::Overlay(overlay), _)) => block.rows = overlay.drawing.lines(),
        None => block = editor(shell, size, palette),
    }
    block.rows.push(rule(size));
    block.rows.extend(under);
    if shell.menu.is_open() {
        block.rows.extend(shell.menu.draw(size.width(), MAX_MENU_ROWS.min(size.rows / 3).max(1)));
        return block;
    }
    let panels = shell.panels.borrow();
    block.rows.extend(panels.rows(PanelPlace::Below));
    block.rows.push(match shell.is_in_turn() && !shell.editor.borrow().is_empty() {
        true => hint("Enter steers this turn · Tab queues it for after", size),
        false => panels.status(),
    });
    block
}

fn editor(shell: &Shell, size: Size, palette: &Palette) -> Block {
    shell.editor.borrow().draw(&palette.prompt(), size.width(), MAX_EDITOR_ROWS.min(size.rows / 3))
}

/// There is none above the editor: after a resize, nobody knows how many rows it would take.
fn rule(size: Size) -> Line {
    vec![span("─".repeat(size.width()), "border")]
}

/// Leaves out the last parts where they do not fit.
fn hint(mut text: &str, size: Size) -> Line {
    while text.chars().count() + 2 > size.width()
        && let Some((first_parts, _)) = text.rsplit_once(" · ")
    {
        text = first_parts;
    }
    vec![span(format!("  {text}"), "muted")]
}
