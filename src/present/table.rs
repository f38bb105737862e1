//! Lays out a table in columns that fit.

use super::line::{self, Line, span};

const GAP: usize = 2;
const NARROWEST: usize = 6;
const MAX_COLUMNS: usize = 30;

pub(super) fn render(rows: &[Vec<Line>], columns: usize) -> Vec<Line> {
    let widths = widths(rows, columns);
    let lines = rows.iter().flat_map(|row| render_row(row, &widths));
    lines.filter(|it| line::width(it) > 0).collect()
}

/// The widest column gives way first.
fn widths(rows: &[Vec<Line>], columns: usize) -> Vec<usize> {
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0).min(MAX_COLUMNS)];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = line::width(cell).min(columns).max(*width);
        }
    }
    while widths.iter().map(|width| width + GAP).sum::<usize>() > columns + GAP
        && let Some(widest) = widths.iter_mut().max().filter(|widest| **widest > NARROWEST)
    {
        *widest -= 1;
    }
    widths
}

fn render_row(cells: &[Line], widths: &[usize]) -> Vec<Line> {
    let wrapped: Vec<Vec<Line>> = cells
        .iter()
        .zip(widths)
        .map(|(cell, width)| line::wrap(cell, (*width).max(2), &[]))
        .collect();
    let mut lines = vec![Line::new(); wrapped.iter().map(Vec::len).max().unwrap_or(0)];
    for (depth, row) in lines.iter_mut().enumerate() {
        for (cell, width) in wrapped.iter().zip(widths) {
            let part = cell.get(depth).cloned().unwrap_or_default();
            let padding = (width + GAP).saturating_sub(line::width(&part));
            row.extend(part);
            row.push(span(" ".repeat(padding), ""));
        }
        row.pop();
    }
    lines
}
