//! The page around the charts.

use super::draw::{Colour, Plot, escape, fitted};

/// A chart with its title and a line on how to read it.
pub struct Card {
    title: String,
    caption: String,
    plot: Plot,
    legend: Vec<(Colour, String)>,
    is_wide: bool,
}

impl Card {
    pub fn new(title: impl Into<String>, caption: impl Into<String>, plot: Plot) -> Self {
        Self {
            title: title.into(),
            caption: caption.into(),
            plot,
            legend: Vec::new(),
            is_wide: false,
        }
    }

    pub fn legend(self, legend: impl IntoIterator<Item = (Colour, impl Into<String>)>) -> Self {
        Self {
            legend: legend.into_iter().map(|(colour, name)| (colour, name.into())).collect(),
            ..self
        }
    }

    /// As wide as the page.
    pub fn wide(self) -> Self {
        Self { is_wide: true, ..self }
    }

    fn html(&self) -> String {
        let key = |(colour, name): &(Colour, String)| {
            format!("<li><i class=\"{colour}\"></i>{}</li>", escape(name))
        };
        format!(
            "<figure{}><figcaption><h3>{}</h3><p>{}</p></figcaption>{}<ul class=\"legend\">{}</ul></figure>\n",
            if self.is_wide { " class=\"wide\"" } else { "" },
            escape(&self.title),
            escape(&self.caption),
            self.plot.finish(&self.title),
            String::from_iter(self.legend.iter().map(key)),
        )
    }
}

/// Lines of cells, of which the first has the headings.
pub struct Table {
    title: String,
    caption: String,
    lines: Vec<Vec<String>>,
    /// Whether a column is set to the left.
    is_text: fn(usize) -> bool,
}

impl Table {
    pub fn new(
        title: impl Into<String>,
        caption: impl Into<String>,
        lines: Vec<Vec<String>>,
    ) -> Self {
        Self { title: title.into(), caption: caption.into(), lines, is_text: |column| column == 0 }
    }

    pub fn with_text(self, is_text: fn(usize) -> bool) -> Self {
        Self { is_text, ..self }
    }

    fn html(&self) -> String {
        let line = |(number, cells): (usize, &Vec<String>)| {
            let tag = if number == 0 { "th" } else { "td" };
            let cell = |(column, text): (usize, &String)| {
                let class = if (self.is_text)(column) { " class=\"text\"" } else { "" };
                format!("<{tag}{class}>{}</{tag}>", escape(&fitted(text, WIDEST_CELL)))
            };
            format!("<tr>{}</tr>", String::from_iter(cells.iter().enumerate().map(cell)))
        };
        format!(
            "<section><h3>{}</h3><p>{}</p><div><table>{}</table></div></section>\n",
            escape(&self.title),
            escape(&self.caption),
            String::from_iter(self.lines.iter().enumerate().map(line)),
        )
    }
}

/// In pixels.
const WIDEST_CELL: f64 = 600.0;

/// How many cards stand side by side.
pub enum Across {
    Two,
    Three,
}

pub struct Page {
    title: String,
    body: String,
}

impl Page {
    pub fn new(kind: &str, title: &str, subtitle: &str) -> Self {
        let title = escape(title);
        let subtitle = escape(subtitle);
        let body = format!(
            "<header><p>Boskage {kind} report</p><h1>{title} <span>{subtitle}</span></h1></header>\n"
        );
        Self { title: format!("{title}: Boskage {kind} report"), body }
    }

    pub fn facts(&mut self, facts: &[(&str, String)]) {
        let fact = |(name, text): &(&str, String)| {
            format!("<dt>{}</dt><dd>{}</dd>", escape(name), escape(text))
        };
        self.body += &format!("<dl>{}</dl>\n", String::from_iter(facts.iter().map(fact)));
    }

    pub fn warning(&mut self, text: &str) {
        self.body += &format!("<p class=\"warning\">{}</p>\n", escape(text));
    }

    /// Large figures, each between its name and a remark.
    pub fn tiles(&mut self, tiles: impl Iterator<Item = [String; 3]>) {
        let tile = |texts: [String; 3]| {
            let [name, figure, remark] = texts.map(|text| escape(&text));
            format!("<li><span>{name}</span><b>{figure}</b><span>{remark}</span></li>")
        };
        self.body += &format!("<ul class=\"tiles\">{}</ul>\n", String::from_iter(tiles.map(tile)));
    }

    pub fn heading(&mut self, title: &str, remark: &str) {
        self.body +=
            &format!("<h2>{}</h2><p class=\"remark\">{}</p>\n", escape(title), escape(remark));
    }

    pub fn cards(&mut self, across: Across, cards: &[Card]) {
        let class = match across {
            Across::Two => "cards",
            Across::Three => "cards three",
        };
        let cards = String::from_iter(cards.iter().map(Card::html));
        self.body += &format!("<div class=\"{class}\">\n{cards}</div>\n");
    }

    pub fn table(&mut self, table: &Table) {
        self.body += &table.html();
    }

    pub fn finish(self) -> String {
        let (Self { title, body }, style) = (self, include_str!("style.css"));
        format!(
            "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"/>\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\"/>\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"/>\n\
             <title>{title}</title>\n<style>\n{style}</style></head>\n\
             <body><main>\n{body}<footer>Boskage {}</footer></main></body></html>\n",
            env!("CARGO_PKG_VERSION")
        )
    }
}
