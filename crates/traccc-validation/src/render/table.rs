//! Renders the overall figures as a text table.

use std::fmt;

use super::distinct;
use crate::Estimate;
use crate::report::{Report, Section, Unit, find};

/// One row of the table: a figure's title, and for each run its value and its error with the unit.
pub struct TableRow<'a> {
    pub title: &'a str,
    pub cells: Vec<[String; 2]>,
}

/// Formats a value and its error, rounded to two significant digits of the error.
fn cell(estimate: Option<Estimate>, unit: Unit) -> [String; 2] {
    let (scale, symbol) = unit.display_scale();
    let Some(estimate) = estimate.filter(|e| e.entries > 0 || unit == Unit::Count) else {
        return ["–".to_owned(), String::new()];
    };
    let [below, above] = estimate.error.unwrap_or_default().map(|error| error * scale);
    let digits = match below.max(above) {
        _ if unit == Unit::Count => 0,
        0.0 => 2,
        error => (1.0 - error.log10().floor()).clamp(0.0, 5.0) as usize,
    };
    // Upper and lower errors that agree within 20 % are shown as one symmetric error.
    let error = if estimate.error.is_none() {
        String::new()
    } else if (above - below).abs() <= 0.2 * above.max(below) {
        format!("± {:.digits$} ", (above + below) / 2.0)
    } else {
        format!("+{above:.digits$} −{below:.digits$} ")
    };
    [format!("{:.digits$}", estimate.value * scale), error + symbol]
}

impl Report {
    pub(super) fn table_rows(&self, section: &Section) -> Vec<TableRow<'_>> {
        let figures =
            || self.runs().map(|run| run.section(section.key).map_or(&[][..], |s| &s.figures));
        let table_rows = distinct(figures().flatten()).into_iter().map(|figure| TableRow {
            title: &figure.title,
            cells: figures()
                .map(|run_figures| cell(find(run_figures, &figure.key), figure.unit))
                .collect(),
        });
        table_rows.collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\nErrors are statistical, at 68 %.", self.selection())?;
        for section in self.sections() {
            let labels: String = self.runs().map(|run| format!("   {:<28}", run.label)).collect();
            writeln!(f, "\n{}", format!("{:<46}{labels}", section.title).trim_end())?;
            for TableRow { title, cells } in self.table_rows(section) {
                let cells: String =
                    cells.iter().map(|[value, error]| format!("{value:>10} {error:<20}")).collect();
                writeln!(f, "{}", format!("  {title:<44}{cells}").trim_end())?;
            }
        }
        Ok(())
    }
}
