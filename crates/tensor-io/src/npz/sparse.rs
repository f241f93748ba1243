//! The sparse matrices of `scipy.sparse.save_npz`.

use std::io::Write;
use std::path::Path;

use boskage_tensor_core::{Csr, CsrView};
use ndarray::Ix1;

use crate::item::Item;
use crate::npy::header;
use crate::{
    Compression, DType, Entry, Error, Result, Shape, Tensor, TensorFile, archive, replace_file,
};

/// Replaces `path` atomically with a matrix that `scipy.sparse.load_npz` opens.
///
/// # Errors
/// When writing fails.
pub fn write_sparse(
    path: impl AsRef<Path>,
    matrix: CsrView<'_>,
    compression: Compression,
) -> Result<()> {
    let mut offsets = vec![0i64];
    let mut indices = Vec::new();
    let mut values = Vec::<f32>::new();
    for row in 0..matrix.rows() {
        let (columns, row_values) = matrix.row(row);
        indices.extend(columns.iter().map(|&column| i64::from(column)));
        values.extend(row_values);
        offsets.push(values.len() as i64);
    }
    replace_file(path, |file| {
        let mut zip = archive::Writer::new(file);
        let shape = vec![matrix.rows() as i64, matrix.columns() as i64];
        for (name, array) in [("indices", indices), ("indptr", offsets), ("shape", shape)] {
            super::add(&mut zip, &Item::new(name, array)?, compression)?;
        }
        super::add(&mut zip, &Item::new("data", values)?, compression)?;
        let format = [&header::encode_descr("|S3", &Shape::default())[..], b"csr"].concat();
        zip.start("format.npy", format.len(), compression)?.write_all(&format)?;
        zip.finish()
    })
}

pub(crate) fn read(file: &TensorFile) -> Result<Csr> {
    let format = file.sparse_format().ok_or_else(|| Error::mismatch("a sparse matrix", "none"))?;
    if !["csr", "csc", "coo"].contains(&format) {
        let what = format_args!("the sparse format {format}");
        return Err(Error::unsupported(what, "save the result of its `tocsr()`"));
    }
    file.check_together(file.entries().iter().map(Entry::name))?;
    let [rows, columns] = offsets(file, "shape")?[..] else {
        return Err(Error::mismatch("a sparse matrix with two axes", "another number"));
    };
    Error::check_limit("a side of the sparse matrix", rows.max(columns), u32::MAX as usize)?;
    // The file need not hold an offset for each row or column, but users of the matrix will.
    file.check_expansion(rows.max(columns).saturating_mul(size_of::<usize>()))?;

    let data = vector(file, "data")?;
    let mut values: Vec<f32> =
        file.locate("data", || Ok(data.cast_rounding(DType::F32)?.to_vec()?))?;
    let (offsets, mut indices) = if format == "coo" {
        let row_of = positions(file, "row", rows, values.len())?;
        let column_of = positions(file, "col", columns, values.len())?;
        group_by_row(rows, &row_of, column_of.into_iter(), &mut values)
    } else {
        let (lines, across) = if format == "csr" { (rows, columns) } else { (columns, rows) };
        let starts = offsets(file, "indptr")?;
        let mut indices = positions(file, "indices", across, values.len())?;
        let ascends = starts.len() == lines + 1 && starts[0] == 0 && starts.is_sorted();
        if !ascends || starts[lines] > values.len() {
            let rule = format!("it needs {} offsets that ascend from 0 within the data", lines + 1);
            return Err(Error::damaged(rule).in_entry("indptr"));
        }
        indices.truncate(starts[lines]);
        values.truncate(starts[lines]);
        if format == "csr" {
            (starts, indices)
        } else {
            let counts = starts.windows(2).map(|pair| pair[1] - pair[0]);
            let column_of = counts.zip(0..).flat_map(|(n, column)| std::iter::repeat_n(column, n));
            group_by_row(rows, &indices, column_of, &mut values)
        }
    };
    let offsets = sort_and_sum(offsets, &mut indices, &mut values);
    if data.dtype() == DType::Bool {
        values.iter_mut().for_each(|sum| *sum = sum.min(1.0));
    }
    Csr::new(offsets, indices, values, columns).map_err(Error::damaged)
}

fn vector(file: &TensorFile, name: &str) -> Result<Tensor> {
    let tensor = file.map_verified(name)?;
    match tensor.shape().rank() {
        1 => Ok(tensor),
        _ => Err(Error::mismatch("a vector", tensor.shape()).in_entry(name)),
    }
}

fn offsets(file: &TensorFile, name: &str) -> Result<Vec<usize>> {
    file.locate(name, || {
        let tensor = vector(file, name)?.cast(DType::U64)?;
        let fit = |&offset| usize::try_from(offset).unwrap_or(usize::MAX);
        Ok(tensor.array::<u64, Ix1>()?.iter().map(fit).collect())
    })
}

/// The position of each of `values` entries along an axis of length `len`.
fn positions(file: &TensorFile, name: &str, len: usize, values: usize) -> Result<Vec<u32>> {
    file.locate(name, || {
        let positions: Vec<u32> = vector(file, name)?.cast(DType::U32)?.to_vec()?;
        match positions.iter().max() {
            Some(&highest) if highest as usize >= len => {
                Err(Error::damaged(format_args!("index {highest} is outside an axis of {len}")))
            }
            _ if positions.len() != values => Err(Error::damaged(format_args!(
                "it has {} indices for {values} values",
                positions.len()
            ))),
            _ => Ok(positions),
        }
    })
}

/// A stable counting sort of the entries, which gives the row offsets and the columns.
fn group_by_row(
    rows: usize,
    row_of: &[u32],
    column_of: impl Iterator<Item = u32>,
    values: &mut Vec<f32>,
) -> (Vec<usize>, Vec<u32>) {
    // Row r is counted at r + 2, so that filling it moves slot r + 1 from its start to its end.
    let mut offsets = vec![0; rows + 2];
    row_of.iter().for_each(|&row| offsets[row as usize + 2] += 1);
    (2..offsets.len()).for_each(|slot| offsets[slot] += offsets[slot - 1]);
    let (mut columns, mut grouped) = (vec![0; values.len()], vec![0.0; values.len()]);
    for ((&row, column), &value) in row_of.iter().zip(column_of).zip(&*values) {
        let next = &mut offsets[row as usize + 1];
        (columns[*next], grouped[*next]) = (column, value);
        *next += 1;
    }
    offsets.pop();
    *values = grouped;
    (offsets, columns)
}

/// Sorts each row by column and adds up repeats, which SciPy allows and [`Csr`] does not.
fn sort_and_sum(
    mut offsets: Vec<usize>,
    columns: &mut Vec<u32>,
    values: &mut Vec<f32>,
) -> Vec<usize> {
    let mut start = 0;
    let mut kept = 0;
    let mut row = Vec::new();
    for end in &mut offsets[1..] {
        let entries = std::mem::replace(&mut start, *end)..*end;
        if kept == entries.start && columns[entries.clone()].is_sorted_by(|a, b| a < b) {
            kept = entries.end;
            continue;
        }
        row.clear();
        row.extend(entries.map(|entry| (columns[entry], values[entry])));
        row.sort_by_key(|&(column, _)| column);
        for repeats in row.chunk_by(|a, b| a.0 == b.0) {
            columns[kept] = repeats[0].0;
            values[kept] = repeats.iter().map(|&(_, value)| value).sum();
            kept += 1;
        }
        *end = kept;
    }
    columns.truncate(kept);
    values.truncate(kept);
    offsets
}
