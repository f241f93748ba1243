//! Numbers for each row, as CSV or as an `.npy` array, written batch by batch.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use boskage_datasets::table::CsvWriter;
use boskage_gbdt_core::model::Link;
use boskage_gbdt_core::{Model, Objective};
use boskage_tensor_core::{DType, Levels, Tensor};
use boskage_tensor_io::AtomicFile;
use boskage_tensor_io::npy::Appender;
use rayon::prelude::*;

use crate::data::{self, Rows};
use crate::targets::{self, has_extension};

/// What a row of results holds.
pub struct Layout {
    /// Made only for CSV, as an array can have millions of columns.
    header: Box<dyn Fn() -> Vec<String> + Sync>,
    /// The axes of an array after its first.
    shape: Vec<usize>,
    dtype: DType,
    /// In CSV, the class that the row's numbers favour stands before them.
    classes: Option<(Model, Levels)>,
}

impl Layout {
    /// Axes of length 1 are left out of an array.
    pub fn new(shape: &[usize], header: impl Fn() -> Vec<String> + Sync + 'static) -> Self {
        let shape = shape.iter().copied().filter(|&length| length != 1).collect();
        Self { header: Box::new(header), shape, dtype: DType::F32, classes: None }
    }

    pub fn leaves(trees: usize) -> Self {
        let header = move || (0..trees).map(|tree| format!("tree_{tree}")).collect();
        Self { shape: vec![trees], dtype: DType::I32, ..Self::new(&[], header) }
    }

    pub fn margins(model: &Model) -> Self {
        Self::outputs(model, prefixed("margin", &model.output_names()))
    }

    pub fn predictions(model: &Model) -> Self {
        let Some(classes) = model.classes() else {
            let what = match model.objective() {
                Objective::Quantile { .. } => "quantile",
                Objective::Logistic => "probability",
                _ => "prediction",
            };
            let what = if model.outputs() == 1 { "prediction" } else { what };
            return Self::outputs(model, prefixed(what, &model.output_names()));
        };
        let mut header = vec!["prediction".to_owned()];
        match model.parts().link {
            Link::Step => {}
            Link::Identity => header.push("margin".to_owned()),
            _ => header.extend(prefixed("probability", &classes)),
        }
        Self { classes: Some((model.clone(), classes)), ..Self::outputs(model, header) }
    }

    fn outputs(model: &Model, header: Vec<String>) -> Self {
        Self::new(&[model.outputs()], move || header.clone())
    }

    pub fn width(&self) -> usize {
        self.shape.iter().product()
    }

    fn cells(&self, csv: &mut CsvWriter<Vec<u8>>, values: &[f32]) -> io::Result<()> {
        if let Some((model, classes)) = &self.classes {
            // Cross-validation leaves some rows unscored.
            csv.text(if values[0].is_nan() { "" } else { &classes[model.class_of(values)] })?;
            match (model.parts().link, values) {
                (Link::Step, _) => return Ok(()),
                (Link::Identity, _) => {}
                (_, [positive]) => csv.number(1.0 - positive)?,
                _ => {}
            }
        }
        values.iter().try_for_each(|&value| csv.number(value))
    }
}

/// `what` alone for a single column, else `what_name` for each.
fn prefixed(what: &str, names: &[String]) -> Vec<String> {
    match names {
        [_] => vec![what.to_owned()],
        _ => names.iter().map(|name| format!("{what}_{name}")).collect(),
    }
}

/// A destination for results: standard output, or a file that appears on [`finish`](Self::finish).
pub struct Sheet<'o> {
    layout: Layout,
    sink: Sink<'o>,
}

enum Sink<'o> {
    Array(Box<Appender>),
    Csv { out: Text<'o>, kept: Option<Vec<String>> },
}

/// Refuses, before any work, what [`targets::check`] does and a name that promises another format.
pub fn check_target<'p>(
    target: Option<&Path>,
    keep: &[String],
    inputs: impl IntoIterator<Item = &'p PathBuf>,
) -> Result<()> {
    let Some(target) = target else { return Ok(()) };
    let other =
        ["parquet", "gz", "zip", "json", "tsv", "xlsx"].iter().any(|e| has_extension(target, e));
    if has_extension(target, "npy") {
        ensure!(keep.is_empty(), "--keep needs CSV output; an array holds only the results");
    } else if other || data::is_array(target) {
        bail!("cannot write {}: results are CSV or .npy; name the file so", target.display());
    }
    targets::check(target, inputs)
}

/// Where CSV goes.
enum Text<'o> {
    File(AtomicFile),
    Stream(&'o mut dyn Write),
}

impl Text<'_> {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::File(file) => file,
            Self::Stream(out) => out,
        }
    }
}

impl<'o> Sheet<'o> {
    pub fn new(
        layout: Layout,
        target: Option<&Path>,
        keep: &[String],
        out: &'o mut dyn Write,
    ) -> Result<Self> {
        let kept = Some(keep.iter().flat_map(|list| list.split(',')).map(String::from).collect());
        let sink = match target {
            Some(path) if has_extension(path, "npy") => {
                Sink::Array(Appender::create(path, layout.dtype, &layout.shape)?.into())
            }
            Some(path) => Sink::Csv { out: Text::File(AtomicFile::create(path)?), kept },
            None => Sink::Csv { out: Text::Stream(out), kept },
        };
        Ok(Self { layout, sink })
    }

    /// Adds the results of these rows, row after row.
    pub fn push(&mut self, rows: &Rows, values: Vec<f32>) -> Result<()> {
        let (layout, width) = (&self.layout, self.layout.width());
        match &mut self.sink {
            Sink::Array(array) => {
                let batch = Tensor::from_vec(&[&[rows.len()], &layout.shape[..]].concat(), values)?;
                Ok(array.append(batch.cast(layout.dtype)?)?)
            }
            Sink::Csv { out, kept } => {
                let out = out.writer();
                if kept.take().is_some() {
                    write_header(out, rows.kept_names(), layout)?;
                }
                // Formatting numbers costs as much as scoring them, so it is shared out too.
                let per_thread = ((1 << 14) / width.max(1)).max(1);
                let format = |first: usize| {
                    let mut csv = CsvWriter::new(Vec::new());
                    for row in first..rows.len().min(first + per_thread) {
                        rows.kept(row).try_for_each(|cell| csv.text(cell))?;
                        layout.cells(&mut csv, &values[row * width..][..width])?;
                        csv.end_row()?;
                    }
                    csv.finish()
                };
                let texts: Vec<_> =
                    (0..rows.len()).into_par_iter().step_by(per_thread).map(format).collect();
                let written = texts.into_iter().try_for_each(|text| out.write_all(&text?));
                written.context("cannot write the results")
            }
        }
    }

    pub fn finish(self) -> Result<()> {
        let (mut out, kept) = match self.sink {
            Sink::Array(array) => return Ok(array.finish()?),
            Sink::Csv { out, kept } => (out, kept),
        };
        // A file with no rows still gets its header.
        if let Some(kept) = kept {
            write_header(out.writer(), kept.iter().map(String::as_str), &self.layout)?;
        }
        if let Text::File(file) = out {
            file.commit()?;
        }
        Ok(())
    }
}

/// A kept column whose name the results use too is renamed, as readers refuse twins.
fn write_header<'k>(
    out: &mut dyn Write,
    kept: impl Iterator<Item = &'k str>,
    layout: &Layout,
) -> io::Result<()> {
    let (mut csv, header) = (CsvWriter::new(out), (layout.header)());
    for name in kept {
        let is_taken = header.iter().any(|taken| taken == name);
        csv.text(&if is_taken { format!("{name}_input") } else { name.to_owned() })?;
    }
    header.iter().try_for_each(|name| csv.text(name))?;
    csv.end_row()?;
    csv.finish().map(drop)
}
