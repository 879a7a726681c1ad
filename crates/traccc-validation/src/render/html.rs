//! Renders a report as a self-contained HTML page.

use html_escape::encode_text;

use super::table::TableRow;
use crate::report::{Report, Section};

impl Report {
    /// Returns the tables, plots and definitions as an HTML page with no scripts or external
    /// resources.
    pub fn html(&self) -> String {
        let labels: Vec<_> = self.runs().map(|run| encode_text(&run.label)).collect();
        let links: String = (self.binned_sections())
            .map(|section| format!("<a href=\"#{}\">{}: plots</a> ", section.key, section.title))
            .collect();
        format!(
            include_str!("report.html"),
            labels = labels.join(" against "),
            style = super::STYLE,
            selection = encode_text(&self.selection()),
            links = links,
            tables = self.sections().map(|section| self.html_table(section)).collect::<String>(),
            plots =
                self.binned_sections().map(|section| self.html_plots(section)).collect::<String>(),
            vertex_tracks = self.cuts.vertex_tracks,
            vertex_dz = self.cuts.vertex_dz,
            jet_pt = self.cuts.jet_pt,
            bz = self.cuts.bz(),
            version = env!("CARGO_PKG_VERSION"),
        )
    }

    fn html_table(&self, section: &Section) -> String {
        let mut page = format!("<table>\n<tr><th class=\"section\">{}", section.title);
        for (i, run) in self.runs().enumerate() {
            page += &format!("<th colspan=\"2\" class=\"run{i}\">{}", encode_text(&run.label));
        }
        for TableRow { title, cells } in self.table_rows(section) {
            // Non-breaking spaces keep a cut such as "pT > 1 GeV" on one line.
            page +=
                &format!("\n<tr><th>{}", encode_text(title).replace(" &gt; ", "&nbsp;&gt;&nbsp;"));
            for [value, error] in cells {
                page += &format!("<td class=\"value\">{value}<td class=\"error\">{error}");
            }
        }
        page + "\n</table>\n"
    }

    fn html_plots(&self, section: &Section) -> String {
        let mut page = format!("<h2 id=\"{}\">{}</h2>\n", section.key, section.title);
        for (title, plots) in self.rows(section) {
            let plots: String = plots.iter().map(|plot| plot.svg()).collect();
            page += &format!(
                "<h3>{}: {title}</h3>\n<div class=\"plots\">\n{plots}</div>\n",
                section.title
            );
        }
        page
    }
}
