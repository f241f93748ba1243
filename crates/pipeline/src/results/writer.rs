//! Writes results batch by batch, as CSV, Parquet or an `.npy` array.

use std::io::{self, Write};
use std::ops::Range;

use boskage_datasets::table::CsvWriter;
#[cfg(feature = "parquet")]
use boskage_datasets::table::{ParquetType, ParquetWriter};
use boskage_gbdt_core::model::Link;
use boskage_tensor_core::Tensor;
use boskage_tensor_core::atomic::AtomicFile;
use boskage_tensor_io::npy::Appender;
use rayon::prelude::*;

use super::{Destination, Explanation, Output, ResultLayout};
use crate::data::DataRows;
use crate::outputs::has_extension;
use crate::{Error, ErrorKind, Result};

/// The results of some rows, row after row.
pub enum ResultValues {
    F32(Vec<f32>),
    F64(Vec<f64>),
    /// Predictions and each row's class, for when the rows' thresholds differ from the model's.
    WithClasses(Vec<f32>, Vec<usize>),
    Explanations(Vec<Explanation>),
}

/// Takes batches of results. A file appears on [`finish`](Self::finish).
pub struct ResultWriter<'a> {
    layout: ResultLayout,
    sink: Sink<'a>,
    /// Whether kept cells go without the apostrophe that guards a spreadsheet.
    verbatim: bool,
    has_header: bool,
}

enum Sink<'a> {
    Array(Box<Appender>),
    CsvFile(AtomicFile),
    Csv(&'a mut dyn Write),
    /// The file, which becomes a writer once the kept columns are known.
    #[cfg(feature = "parquet")]
    Parquet(Option<AtomicFile>, Option<Box<ParquetWriter<AtomicFile>>>),
}

#[derive(Clone, Copy)]
enum Cell<'a> {
    Kept(&'a str),
    Text(&'a str),
    F32(f32),
    F64(f64),
}

impl<'a> ResultWriter<'a> {
    pub fn new(layout: ResultLayout, destination: Destination<'a>, verbatim: bool) -> Result<Self> {
        let refuse = |message: &str| Err(Error::new(ErrorKind::Options, message));
        let sink = match destination {
            Destination::File(path) if has_extension(path, "npy") => {
                if let Output::Top(_) = layout.output {
                    return refuse(
                        "an array cannot hold the names of features; write CSV or Parquet",
                    );
                }
                Sink::Array(Appender::create(path, layout.dtype(), &layout.shape())?.into())
            }
            Destination::File(path)
                if has_extension(path, "parquet") || has_extension(path, "pq") =>
            {
                #[cfg(not(feature = "parquet"))]
                return refuse(
                    "this build cannot write Parquet; build it with the feature parquet",
                );
                #[cfg(feature = "parquet")]
                match layout.width() {
                    0 => return refuse("there are no results to write as Parquet"),
                    _ => Sink::Parquet(Some(AtomicFile::create(path)?), None),
                }
            }
            Destination::File(path) => Sink::CsvFile(AtomicFile::create(path)?),
            Destination::Writer(out) => Sink::Csv(out),
        };
        Ok(Self { layout, sink, verbatim, has_header: false })
    }

    /// Adds the results of these rows.
    pub fn push(&mut self, rows: &DataRows, values: ResultValues) -> Result<()> {
        /// Formatting numbers costs as much as scoring them, so threads take this many at a time.
        const VALUES_PER_TASK: usize = 1 << 14;
        self.start(rows.kept_names()).map_err(write_error)?;
        let (layout, verbatim) = (&self.layout, self.verbatim);
        let out: &mut dyn Write = match &mut self.sink {
            Sink::Array(array) => {
                let shape = [vec![rows.len()], layout.shape()].concat();
                let batch = match values {
                    ResultValues::F32(values) | ResultValues::WithClasses(values, _) => {
                        Tensor::from_vec(&shape, values)?
                    }
                    ResultValues::F64(values) => Tensor::from_vec(&shape, values)?,
                    ResultValues::Explanations(_) => unreachable!("an array was refused for these"),
                };
                return Ok(array.append(batch.cast(layout.dtype())?)?);
            }
            #[cfg(feature = "parquet")]
            Sink::Parquet(_, parquet) => {
                let parquet = parquet.as_mut().expect("it was started");
                return parquet_rows(parquet, layout, rows, &values).map_err(write_error);
            }
            Sink::CsvFile(file) => file,
            Sink::Csv(out) => out,
        };
        let step = (VALUES_PER_TASK / layout.width().max(1)).max(1);
        let format =
            |first| csv_rows(layout, rows, &values, first..rows.len().min(first + step), verbatim);
        let texts: Vec<_> = (0..rows.len()).into_par_iter().step_by(step).map(format).collect();
        texts.into_iter().try_for_each(|text| out.write_all(&text?)).map_err(write_error)
    }

    /// Completes the results. With no rows, they are a header that starts with `keep`.
    pub fn finish(mut self, keep: &[String]) -> Result<()> {
        self.start(keep.iter().map(String::as_str)).map_err(write_error)?;
        match self.sink {
            Sink::Array(array) => array.finish()?,
            Sink::CsvFile(file) => file.commit()?,
            Sink::Csv(_) => {}
            #[cfg(feature = "parquet")]
            Sink::Parquet(_, parquet) => {
                parquet.expect("it was started").finish().map_err(write_error)?.commit()?;
            }
        }
        Ok(())
    }

    /// Writes the header, once. A kept column whose name the results use too is renamed, as readers
    /// refuse duplicates.
    fn start<'k>(&mut self, kept: impl Iterator<Item = &'k str>) -> io::Result<()> {
        if std::mem::replace(&mut self.has_header, true) || matches!(self.sink, Sink::Array(_)) {
            return Ok(());
        }
        let header = self.layout.header();
        let kept = kept.map(|name| match header.iter().any(|taken| taken == name) {
            true => format!("{name}_input"),
            false => name.to_owned(),
        });
        let out: &mut dyn Write = match &mut self.sink {
            Sink::Array(_) => return Ok(()),
            Sink::CsvFile(file) => file,
            Sink::Csv(out) => out,
            #[cfg(feature = "parquet")]
            Sink::Parquet(file, parquet) => {
                let kept = kept.map(|name| (name, ParquetType::Text));
                let columns = Vec::from_iter(kept.chain(self.layout.columns()));
                let file = file.take().expect("it is started once");
                *parquet = Some(ParquetWriter::new(file, &columns)?.into());
                return Ok(());
            }
        };
        let mut csv = CsvWriter::new(out);
        for name in kept {
            if self.verbatim { csv.verbatim(&name) } else { csv.text(&name) }?;
        }
        header.iter().try_for_each(|name| csv.text(name))?;
        csv.end_row()?;
        csv.finish().map(drop)
    }
}

fn write_error(error: io::Error) -> Error {
    Error::from(error).within("cannot write the results")
}

fn csv_rows(
    layout: &ResultLayout,
    rows: &DataRows,
    values: &ResultValues,
    range: Range<usize>,
    verbatim: bool,
) -> io::Result<Vec<u8>> {
    let mut csv = CsvWriter::new(Vec::new());
    let width = layout.width();
    for row in range {
        for_each_cell(layout, width, (rows, values, row), &mut |cell| match cell {
            Cell::Kept(text) if verbatim => csv.verbatim(text),
            Cell::Kept(text) | Cell::Text(text) => csv.text(text),
            Cell::F32(value) => csv.number(value),
            Cell::F64(value) if value.is_nan() => csv.text(""),
            Cell::F64(value) => csv.text(&value.to_string()),
        })?;
        csv.end_row()?;
    }
    csv.finish()
}

#[cfg(feature = "parquet")]
fn parquet_rows(
    parquet: &mut ParquetWriter<AtomicFile>,
    layout: &ResultLayout,
    rows: &DataRows,
    values: &ResultValues,
) -> io::Result<()> {
    let width = layout.width();
    (0..rows.len()).try_for_each(|row| {
        for_each_cell(layout, width, (rows, values, row), &mut |cell| {
            match cell {
                Cell::Kept(text) | Cell::Text(text) => parquet.text(text),
                Cell::F32(value) => parquet.number(value.into()),
                Cell::F64(value) => parquet.number(value),
            }
            Ok(())
        })?;
        parquet.end_row()
    })
}

/// Gives `put` one row's cells in the order of the header. `width` is the layout's.
fn for_each_cell(
    layout: &ResultLayout,
    width: usize,
    (rows, values, row): (&DataRows, &ResultValues, usize),
    put: &mut impl FnMut(Cell<'_>) -> io::Result<()>,
) -> io::Result<()> {
    rows.kept(row).try_for_each(|cell| put(Cell::Kept(cell)))?;
    let own = row * width..(row + 1) * width;
    match values {
        ResultValues::F32(all) => put_f32(layout, &all[own], None, put),
        ResultValues::WithClasses(all, classes) => {
            put_f32(layout, &all[own], Some(classes[row]), put)
        }
        ResultValues::F64(all) => all[own].iter().try_for_each(|&value| put(Cell::F64(value))),
        ResultValues::Explanations(all) => {
            let Explanation { predictions, reasons, .. } = &all[row];
            if layout.needs_f64() {
                predictions.iter().try_for_each(|&value| put(Cell::F64(value)))?;
            } else {
                let narrow = Vec::from_iter(predictions.iter().map(|&value| value as f32));
                put_f32(layout, &narrow, None, put)?;
            }
            let cells = reasons.iter().flat_map(|reason| {
                [Cell::Text(&reason.feature), Cell::Text(&reason.value), Cell::F32(reason.shap)]
            });
            cells.into_iter().try_for_each(put)
        }
    }
}

fn put_f32(
    layout: &ResultLayout,
    values: &[f32],
    class: Option<usize>,
    put: &mut impl FnMut(Cell<'_>) -> io::Result<()>,
) -> io::Result<()> {
    if let Some(classes) = &layout.classes {
        let class = class.unwrap_or_else(|| layout.model.class_of(values));
        // Cross-validation leaves some rows unscored.
        put(Cell::Text(if values[0].is_nan() { "" } else { &classes[class] }))?;
        match (layout.model.parts().link, values) {
            (Link::Step, _) => return Ok(()),
            (Link::Identity, _) => {}
            (_, [positive]) => put(Cell::F32(1.0 - positive))?,
            _ => {}
        }
    }
    values.iter().try_for_each(|&value| put(Cell::F32(value)))
}
