//! Lines up cells in columns.

use super::{Line, Page};

/// Rows of cells, two spaces apart. A column with nothing in it takes no room.
#[derive(Clone, Debug, Default)]
pub struct Table {
    rows: Vec<Vec<Line>>,
    figures: std::ops::Range<usize>,
}

impl Table {
    /// A cell wider than this, such as a C++ name, overflows rather than widen every row.
    const WIDEST: usize = 56;

    /// A table whose columns are all flush left.
    pub fn new() -> Self {
        Self::default()
    }

    /// A table with figures, flush right, in these columns.
    pub fn with_figures(figures: std::ops::Range<usize>) -> Self {
        Self { rows: Vec::new(), figures }
    }

    /// Adds a row. It may be shorter than the others.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<Line>>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }

    /// The rows as lines.
    pub fn into_page(self) -> Page {
        let mut widths = vec![0; self.rows.iter().map(Vec::len).max().unwrap_or(0)];
        for row in &self.rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.width().min(Self::WIDEST).max(*width);
            }
        }
        let mut page = Page::new();
        for row in self.rows {
            let mut line = Line::default();
            for (column, cell) in row.into_iter().enumerate().filter(|cell| widths[cell.0] > 0) {
                let slack = widths[column].saturating_sub(cell.width());
                let before = if self.figures.contains(&column) { slack } else { 0 };
                line.append(" ".repeat(before).into());
                line.append(cell);
                line.append(" ".repeat(slack - before + 2).into());
            }
            page.line(line);
        }
        page
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_by_what_a_terminal_shows() {
        let mut table = Table::with_figures(2..3);
        table.row(["名前", "", "1"]);
        table.row(["é", "", "100"]);
        assert_eq!(table.into_page().to_string(), "名前    1\né     100\n");
    }
}
