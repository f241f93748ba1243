//! Writes results batch by batch, as CSV or as an `.npy` array.

use std::io::{self, Write};
use std::ops::Range;

use boskage_datasets::table::CsvWriter;
use boskage_gbdt_core::model::Link;
use boskage_tensor_core::Tensor;
use boskage_tensor_core::atomic::AtomicFile;
use boskage_tensor_io::npy::Appender;
use rayon::prelude::*;

use super::{Destination, ResultLayout};
use crate::data::DataRows;
use crate::outputs::has_extension;
use crate::{Error, Result};

/// The results of some rows, row after row.
pub enum ResultValues {
    Single(Vec<f32>),
    Double(Vec<f64>),
}

/// Takes batches of results. A file appears on [`finish`](Self::finish).
pub struct ResultWriter<'a> {
    layout: ResultLayout,
    sink: Sink<'a>,
    has_header: bool,
}

enum Sink<'a> {
    Array(Box<Appender>),
    CsvFile(AtomicFile),
    Csv(&'a mut dyn Write),
}

impl<'a> ResultWriter<'a> {
    pub fn new(layout: ResultLayout, destination: Destination<'a>) -> Result<Self> {
        let sink = match destination {
            Destination::File(path) if has_extension(path, "npy") => {
                Sink::Array(Appender::create(path, layout.dtype(), &layout.shape())?.into())
            }
            Destination::File(path) => Sink::CsvFile(AtomicFile::create(path)?),
            Destination::Writer(out) => Sink::Csv(out),
        };
        Ok(Self { layout, sink, has_header: false })
    }

    /// Adds the results of these rows.
    pub fn push(&mut self, rows: &DataRows, values: ResultValues) -> Result<()> {
        /// Formatting numbers costs as much as scoring them, so threads take this many at a time.
        const VALUES_PER_TASK: usize = 1 << 14;
        let layout = &self.layout;
        let out: &mut dyn Write = match &mut self.sink {
            Sink::Array(array) => {
                let shape = [vec![rows.len()], layout.shape()].concat();
                let batch = match values {
                    ResultValues::Single(values) => Tensor::from_vec(&shape, values)?,
                    ResultValues::Double(values) => Tensor::from_vec(&shape, values)?,
                };
                return Ok(array.append(batch.cast(layout.dtype())?)?);
            }
            Sink::CsvFile(file) => file,
            Sink::Csv(out) => out,
        };
        if !std::mem::replace(&mut self.has_header, true) {
            write_header(out, rows.kept_names(), layout).map_err(write_error)?;
        }
        let step = (VALUES_PER_TASK / layout.width().max(1)).max(1);
        let format = |first| csv_rows(layout, rows, &values, first..rows.len().min(first + step));
        let texts: Vec<_> = (0..rows.len()).into_par_iter().step_by(step).map(format).collect();
        texts.into_iter().try_for_each(|text| out.write_all(&text?)).map_err(write_error)
    }

    /// Completes the results. With no rows, they are a header that starts with `keep`.
    pub fn finish(mut self, keep: &[String]) -> Result<()> {
        let out: &mut dyn Write = match self.sink {
            Sink::Array(array) => return Ok(array.finish()?),
            Sink::CsvFile(ref mut file) => file,
            Sink::Csv(ref mut out) => out,
        };
        if !self.has_header {
            write_header(out, keep.iter().map(String::as_str), &self.layout)
                .map_err(write_error)?;
        }
        if let Sink::CsvFile(file) = self.sink {
            file.commit()?;
        }
        Ok(())
    }
}

fn write_error(error: io::Error) -> Error {
    Error::from(error).within("cannot write the results")
}

/// A kept column whose name the results use too is renamed, as readers refuse duplicates.
fn write_header<'k>(
    out: &mut dyn Write,
    kept: impl Iterator<Item = &'k str>,
    layout: &ResultLayout,
) -> io::Result<()> {
    let mut csv = CsvWriter::new(out);
    let header = layout.header();
    for name in kept {
        let is_taken = header.iter().any(|taken| taken == name);
        csv.text(&if is_taken { format!("{name}_input") } else { name.to_owned() })?;
    }
    header.iter().try_for_each(|name| csv.text(name))?;
    csv.end_row()?;
    csv.finish().map(drop)
}

fn csv_rows(
    layout: &ResultLayout,
    rows: &DataRows,
    values: &ResultValues,
    range: Range<usize>,
) -> io::Result<Vec<u8>> {
    let mut csv = CsvWriter::new(Vec::new());
    let width = layout.width();
    for row in range {
        rows.kept(row).try_for_each(|cell| csv.text(cell))?;
        match values {
            ResultValues::Single(all) => {
                write_cells(&mut csv, layout, &all[row * width..][..width])?
            }
            ResultValues::Double(all) => write_wide_cells(&mut csv, &all[row * width..][..width])?,
        }
        csv.end_row()?;
    }
    csv.finish()
}

fn write_cells(
    csv: &mut CsvWriter<Vec<u8>>,
    layout: &ResultLayout,
    values: &[f32],
) -> io::Result<()> {
    if let Some(classes) = &layout.classes {
        // Cross-validation leaves some rows unscored.
        csv.text(if values[0].is_nan() { "" } else { &classes[layout.model.class_of(values)] })?;
        match (layout.model.parts().link, values) {
            (Link::Step, _) => return Ok(()),
            (Link::Identity, _) => {}
            (_, [positive]) => csv.number(1.0 - positive)?,
            _ => {}
        }
    }
    values.iter().try_for_each(|&value| csv.number(value))
}

fn write_wide_cells(csv: &mut CsvWriter<Vec<u8>>, values: &[f64]) -> io::Result<()> {
    let text = |value: f64| if value.is_nan() { String::new() } else { value.to_string() };
    values.iter().try_for_each(|&value| csv.text(&text(value)))
}
