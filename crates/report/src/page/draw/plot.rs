//! One chart: two axes, and marks placed by their values.

use super::{Axis, Colour, escape, fitted, width};

pub type Point = (f64, f64);

/// A chart's width and height in pixels, at the page's full width.
#[derive(Clone, Copy)]
pub struct Size(pub f64, pub f64);

impl Size {
    pub const WHOLE: Self = Self(1054.0, 300.0);
    pub const HALF: Self = Self(500.0, 300.0);
    pub const THIRD: Self = Self(320.0, 240.0);

    /// Half as wide as the page, and as high as these rows need.
    pub fn of_rows(rows: usize) -> Self {
        Self(Self::HALF.0, 56.0 + 28.0 * rows.max(2) as f64)
    }
}

pub struct Plot {
    size: Size,
    x: Axis,
    y: Axis,
    /// The corners of the area that marks lie in, in pixels.
    left: f64,
    bottom: f64,
    marks: String,
}

const TOP: f64 = 10.0;
const RIGHT_MARGIN: f64 = 14.0;
/// The space for a title beside an axis.
const TITLE: f64 = 20.0;
/// Translucent dots darken each other only across paths.
const LAYERS: usize = 5;

impl Plot {
    pub fn new(size: Size, x: Axis, y: Axis) -> Self {
        let widest =
            |axis: &Axis| axis.ticks.iter().map(|(_, text)| width(text)).fold(0.0, f64::max);
        let title = if y.title.is_empty() { 0.0 } else { TITLE };
        let left = title + widest(&y).min(0.38 * size.0) + 10.0;
        let mut plot =
            Self { size, x, y, left, bottom: size.1 - TITLE - 24.0, marks: String::new() };
        if plot.slants() {
            plot.bottom -= 0.7 * widest(&plot.x).min(MAX_SLANTED_WIDTH) - 6.0;
        }
        plot
    }

    /// Whether the names along the bottom are too long to lie flat.
    fn slants(&self) -> bool {
        let band = (self.right() - self.left) / self.x.ticks.len() as f64;
        self.x.has_names && self.x.ticks.iter().any(|(_, name)| width(name) > band - 2.0)
    }

    fn right(&self) -> f64 {
        self.size.0 - RIGHT_MARGIN
    }

    fn pixel(&self, (x, y): Point) -> Point {
        let across = self.left + self.x.share(x) * (self.right() - self.left);
        (across, self.bottom - self.y.share(y) * (self.bottom - TOP))
    }

    fn pixels(&self, points: impl IntoIterator<Item = Point>) -> Vec<Point> {
        let known = points.into_iter().filter(|(x, y)| !x.is_nan() && !y.is_nan());
        known.map(|point| self.pixel(point)).collect()
    }

    /// The points as SVG text, without those that are under a pixel from the one before.
    fn stroke(&self, points: impl IntoIterator<Item = Point>) -> String {
        let mut pixels = self.pixels(points);
        pixels.dedup_by(|a, b| (a.0 - b.0).abs() < 0.7 && (a.1 - b.1).abs() < 0.7);
        pixels.iter().map(|(x, y)| format!("{x:.1},{y:.1} ")).collect()
    }

    pub fn line(&mut self, colour: Colour, points: impl IntoIterator<Item = Point>) {
        let points = self.stroke(points);
        self.marks += &format!("<polyline class=\"{colour} line\" points=\"{points}\"/>");
    }

    /// A pale shape within this outline.
    pub fn area(&mut self, colour: Colour, points: impl IntoIterator<Item = Point>) {
        let points = self.stroke(points);
        self.marks += &format!("<polygon class=\"{colour} area\" points=\"{points}\"/>");
    }

    /// A line, with markers if it has few points. A line of one point would not show.
    pub fn curve(&mut self, colour: Colour, points: &[Point]) {
        const FEW_POINTS: usize = 12;
        match points.len() < FEW_POINTS {
            true => self.marked_line(colour, points),
            false => self.line(colour, points.iter().copied()),
        }
    }

    /// A line with a marker at each point.
    pub fn marked_line(&mut self, colour: Colour, points: &[Point]) {
        self.line(colour, points.iter().copied());
        for (x, y) in self.pixels(points.iter().copied()) {
            self.marks += &format!(
                "<circle class=\"{colour} marker\" cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3.5\"/>"
            );
        }
    }

    pub fn dots(&mut self, colour: Colour, points: impl IntoIterator<Item = Point>) {
        let pixels = self.pixels(points);
        for layer in 0..LAYERS.min(pixels.len()) {
            let dots = pixels[layer..].iter().step_by(LAYERS);
            let dots: String = dots.map(|(x, y)| format!("M{x:.1} {y:.1}h0")).collect();
            self.marks += &format!("<path class=\"{colour} dots\" d=\"{dots}\"/>");
        }
    }

    /// A box between two corners, which shows `tip` under the pointer.
    pub fn rectangle(&mut self, colour: Colour, corners: [Point; 2], opacity: f64, tip: &str) {
        let &[a, b] = &self.pixels(corners)[..] else { return };
        let x = a.0.min(b.0);
        let y = a.1.min(b.1);
        let wide = (a.0 - b.0).abs();
        let high = (a.1 - b.1).abs();
        self.marks += &format!(
            "<rect class=\"{colour}\" x=\"{x:.1}\" y=\"{y:.1}\" width=\"{wide:.1}\" height=\"{high:.1}\" \
             rx=\"2\" fill-opacity=\"{opacity:.2}\"><title>{}</title></rect>",
            escape(tip)
        );
    }

    /// Text at a point, placed and coloured by these classes of the style sheet.
    pub fn label(&mut self, classes: &'static str, at: Point, text: &str) {
        let (x, y) = self.pixel(at);
        let x = if classes.contains("start") { x + 6.0 } else { x };
        self.marks += &self::text(classes, (x, y + 4.0), 0, text, f64::MAX);
    }

    pub fn horizontal(&mut self, y: f64) {
        self.line(Colour::Guide, [(f64::MIN, y), (f64::MAX, y)]);
    }

    pub fn vertical(&mut self, x: f64) {
        self.line(Colour::Guide, [(x, f64::MIN), (x, f64::MAX)]);
    }

    /// The line on which the two values are equal.
    pub fn diagonal(&mut self) {
        let (low, high) = (self.x.ends.0.max(self.y.ends.0), self.x.ends.1.min(self.y.ends.1));
        self.line(Colour::Guide, [(low, low), (high, high)]);
    }

    /// The `svg` element, which a screen reader knows by `name`.
    pub fn finish(&self, name: &str) -> String {
        let (Size(wide, high), frame) = (self.size, self.frame());
        let name = escape(name);
        let marks = &self.marks;
        format!(
            "<svg viewBox=\"0 0 {wide} {high}\" role=\"img\" aria-label=\"{name}\">{frame}{marks}</svg>"
        )
    }

    fn frame(&self) -> String {
        let left = self.left;
        let right = self.right();
        let bottom = self.bottom;
        let mut grid = String::new();
        let mut labels = String::new();
        let slants = self.slants();
        for (value, name) in &self.x.ticks {
            let x = self.pixel((*value, 0.0)).0;
            if !self.x.has_names {
                grid += &format!("M{x:.1} {TOP}V{bottom:.1}");
            }
            labels += &match slants {
                true => text("end", (x + 4.0, bottom + 12.0), -45, name, MAX_SLANTED_WIDTH),
                false => text("", (x, bottom + 17.0), 0, name, f64::MAX),
            };
        }
        let title = if self.y.title.is_empty() { 0.0 } else { TITLE };
        for (value, name) in &self.y.ticks {
            let y = self.pixel((0.0, *value)).1;
            if !self.y.has_names {
                grid += &format!("M{left:.1} {y:.1}H{right}");
            }
            let classes = if self.y.has_names { "end name" } else { "end" };
            labels += &text(classes, (left - 8.0, y + 4.0), 0, name, left - title - 9.0);
        }
        labels +=
            &text("", ((left + right) / 2.0, self.size.1 - 6.0), 0, &self.x.title, right - left);
        labels += &text("", (12.0, (TOP + bottom) / 2.0), -90, &self.y.title, bottom - TOP);
        format!("<path class=\"grid\" d=\"{grid}\"/>{labels}")
    }
}

const MAX_SLANTED_WIDTH: f64 = 90.0;

/// Text that is cut to `max_width` shows in full under the pointer.
fn text(classes: &str, (x, y): Point, degrees: i32, text: &str, max_width: f64) -> String {
    let shown = escape(&fitted(text, max_width));
    let whole = escape(text);
    let tip = if shown == whole { String::new() } else { format!("<title>{whole}</title>") };
    let turn = if degrees == 0 { String::new() } else { format!(" rotate({degrees})") };
    format!(
        "<text class=\"{classes}\" transform=\"translate({x:.1} {y:.1}){turn}\">{shown}{tip}</text>"
    )
}

/// A beeswarm: values that lie close together on `axis` are spread across the band `row`.
pub fn swarm(axis: &Axis, row: usize, values: &[f64]) -> Vec<Point> {
    const PILES: usize = 70;
    let mut piles = [0u32; PILES + 1];
    let stack = |&value: &f64| {
        let pile = &mut piles[(axis.share(value) * PILES as f64) as usize];
        *pile += 1;
        f64::from(*pile / 2) * if pile.is_multiple_of(2) { 1.0 } else { -1.0 }
    };
    let places: Vec<f64> = values.iter().map(stack).collect();
    let step = 0.38 / places.iter().fold(4.0, |most, place| place.abs().max(most));
    values.iter().zip(places).map(|(&value, place)| (value, row as f64 + step * place)).collect()
}
