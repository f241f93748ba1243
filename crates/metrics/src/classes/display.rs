//! A [`Report`] as a table, and as data.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::{Average, Report};

#[derive(Serialize)]
struct Table {
    classes: Vec<Line>,
    micro: Line,
    r#macro: Line,
    weighted: Line,
    accuracy: f64,
    balanced_accuracy: f64,
    mcc: f64,
    kappa: f64,
}

#[derive(Serialize)]
struct Line {
    name: String,
    precision: f64,
    recall: f64,
    f1: f64,
    iou: f64,
    support: f64,
}

impl Table {
    fn of(report: &Report) -> Self {
        let line = |name: String, average, support| Line {
            name,
            precision: report.precision(average),
            recall: report.recall(average),
            f1: report.f1(average),
            iou: report.iou(average),
            support,
        };
        let class = |(at, name)| line(name, Average::Class(at), report.support(at));
        let classes: Vec<Line> = report.names().enumerate().map(class).collect();
        let total = classes.iter().map(|class| class.support).sum();
        Self {
            classes,
            micro: line("micro".into(), Average::Micro, total),
            r#macro: line("macro".into(), Average::Macro, total),
            weighted: line("weighted".into(), Average::Weighted, total),
            accuracy: report.accuracy(),
            balanced_accuracy: report.balanced_accuracy(),
            mcc: report.mcc(),
            kappa: report.kappa(),
        }
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        Table::of(self).serialize(to)
    }
}

/// Four decimals, unless the format asks for others.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let table = Table::of(self);
        let mut classes = table.classes;
        if classes.len() > 1 {
            classes.extend([table.micro, table.r#macro, table.weighted]);
        }
        let places = f.precision().unwrap_or(4);
        let name_width = classes.iter().map(|line| line.name.chars().count()).max().unwrap_or(0);
        let width = (places + 2).max("precision".len());
        write!(f, "{:name_width$}", "")?;
        for heading in ["precision", "recall", "f1", "iou", "support"] {
            write!(f, "  {heading:>width$}")?;
        }
        for Line { name, precision, recall, f1, iou, support } in classes {
            write!(f, "\n{name:name_width$}")?;
            for score in [precision, recall, f1, iou] {
                write!(f, "  {score:width$.places$}")?;
            }
            let places = if support.fract() == 0.0 { 0 } else { places };
            write!(f, "  {support:width$.places$}")?;
        }
        let Table { accuracy, balanced_accuracy, mcc, kappa, .. } = table;
        write!(
            f,
            "\naccuracy {accuracy:.places$}, balanced {balanced_accuracy:.places$}, \
             MCC {mcc:.places$}, kappa {kappa:.places$}"
        )
    }
}
