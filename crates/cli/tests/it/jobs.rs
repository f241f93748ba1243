//! The tables of four everyday jobs, whose truth is known, and helpers to read results.

use std::ops::Range;

use boskage_tensor_core::calendar::format_timestamp;
use boskage_tensor_core::random::Key;

use crate::sandbox::{Sandbox, csv, outside};

/// One row's random numbers.
struct Draws(Key);

impl Draws {
    fn unit(&self, part: u64) -> f64 {
        self.0.unit(part)
    }

    fn normal(&self, part: u64) -> f64 {
        (0..12).map(|term| self.0.child(part).unit(term)).sum::<f64>() - 6.0
    }

    fn poisson(&self, mean: f64) -> usize {
        let waits = (0..).map(|event| -(1.0 - self.0.child(99).unit(event)).ln());
        let times = waits.scan(0.0, |time, wait| Some(*time + wait).inspect(|next| *time = *next));
        times.take_while(|&time| time < mean).count()
    }

    fn one_of<'a>(&self, part: u64, names: &[&'a str]) -> (f64, &'a str) {
        let at = self.0.below(part, names.len() as u64);
        (at as f64, names[at as usize])
    }
}

fn table(header: &str, rows: Range<u64>, row: impl Fn(u64, Draws) -> String) -> String {
    csv(header, rows.map(|id| row(id, Draws(Key::new(7).child(id)))))
}

/// A price is within 5% of its usual one in a new house, and 25% in an old one.
pub fn houses(rows: Range<u64>) -> String {
    table("id,area,built,district,price", rows, |id, draw| {
        let (area, built) = (40.0 + 160.0 * draw.unit(0), 1920.0 + 100.0 * draw.unit(1));
        let (rank, district) = draw.one_of(2, &["docks", "centre", "park"]);
        let noise = if built < 1970.0 { 0.25 } else { 0.05 } * draw.normal(3);
        let price = 2000.0 * area * (0.4 * rank + noise).exp();
        format!("@h{id},{area:.1},{built:.0},{district},{price:.0}")
    })
}

/// Drivers under 30 have 0.9 claims a year, and the others 0.3.
pub fn policies(rows: Range<u64>) -> String {
    table("age,region,years,claims", rows, |_, draw| {
        let (age, years) = (18 + draw.0.below(0, 50), (1 + draw.0.below(1, 12)) as f64 / 12.0);
        let claims = draw.poisson(years * if age < 30 { 0.9 } else { 0.3 });
        format!("{age},{},{years:.4},{claims}", draw.one_of(2, &["north", "south", "west"]).1)
    })
}

/// Three shops, day after day from 2023. Sales get noisier after the first 1,200 rows.
pub fn sales(rows: Range<u64>) -> String {
    table("day,shop,promotion,units", rows, |id, draw| {
        let (day, shop, promotion) = (id / 3, id % 3, u8::from(draw.unit(0) < 0.2));
        let usual = 100.0 + 40.0 * shop as f64 + 30.0 * f64::from(promotion);
        let units = usual + if id < 1200 { 3.0 } else { 12.0 } * draw.normal(1);
        format!("{},s{shop},{promotion},{units:.0}", format_timestamp(19_358.0 + day as f64))
    })
}

/// About 6% are fraud, and no payment is as likely as not to be.
pub fn payments(rows: Range<u64>) -> String {
    table("id,amount,hour,channel,fraud", rows, |id, draw| {
        let (amount, hour) = ((4.0 + draw.normal(0)).exp(), draw.0.below(1, 24));
        let channel = draw.one_of(2, &["shop", "web", "phone"]).1;
        let risk = if hour < 5 { 0.18 } else { 0.01 } * if amount > 100.0 { 2.0 } else { 1.0 };
        let fraud = if draw.unit(3) < risk { "yes" } else { "no" };
        format!("{id},{amount:.2},{hour},{channel},{fraud}")
    })
}

impl Sandbox {
    /// With `train.csv` of this many rows, and `new.csv` of as many later ones.
    pub fn with_job(job: fn(Range<u64>) -> String, rows: u64) -> Self {
        let sandbox = Self::new();
        sandbox.write("train.csv", job(0..rows));
        sandbox.write("new.csv", job(rows..2 * rows));
        sandbox
    }

    /// With the files that the recipes name.
    pub fn with_recipes() -> Self {
        let sandbox = Self::new();
        let jobs: [(_, fn(_) -> _); 4] =
            [("houses", houses), ("policies", policies), ("sales", sales), ("payments", payments)];
        for (name, job) in jobs {
            sandbox.write(&format!("{name}.csv"), job(0..450));
            sandbox.write(&format!("new-{name}.csv"), job(450..600));
        }
        sandbox
    }

    /// With every `step`th line of a real table, dealt in turn to `train.csv` and `new.csv`.
    pub fn with_real(variable: &str, file: &str, step: usize) -> Self {
        let sandbox = Self::new();
        let text = std::fs::read_to_string(outside(variable, file)).unwrap();
        let lines = Vec::from_iter(text.split_inclusive('\n'));
        for (name, first) in [("train.csv", 1), ("new.csv", 1 + step)] {
            let rows = lines[first..].iter().step_by(2 * step).copied();
            sandbox.write(name, String::from_iter([lines[0]].into_iter().chain(rows)));
        }
        sandbox
    }
}

/// One column of CSV that has no commas in its cells.
#[track_caller]
pub fn column<'a>(csv: &'a str, name: &str) -> Vec<&'a str> {
    let mut lines = csv.lines();
    let at = lines.next().unwrap().split(',').position(|head| head == name).expect(name);
    lines.map(|line| line.split(',').nth(at).unwrap()).collect()
}

#[track_caller]
pub fn numbers(csv: &str, name: &str) -> Vec<f64> {
    column(csv, name).into_iter().map(|cell| cell.parse().unwrap()).collect()
}

pub fn mean(values: impl IntoIterator<Item = impl Into<f64>>) -> f64 {
    let values = Vec::from_iter(values.into_iter().map(Into::into));
    values.iter().sum::<f64>() / values.len() as f64
}

/// The CSV with each cell of one column changed.
pub fn changed(text: &str, name: &str, change: impl Fn(&str) -> String) -> String {
    let header = text.lines().next().unwrap();
    let at = header.split(',').position(|head| head.trim_matches('"') == name).unwrap();
    let line = |line: &str| {
        let mut cells = Vec::from_iter(line.split(',').map(String::from));
        cells[at] = change(&cells[at]);
        cells.join(",")
    };
    csv(header, text.lines().skip(1).map(line))
}
