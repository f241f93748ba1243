//! Scoring rows that are given by name, as a service receives them.

mod header;
mod many;
mod originals;
mod serialize;

use std::ops::RangeBounds;
use std::sync::{Arc, OnceLock};

use boskage_tensor_core::Field;
use boskage_tensor_core::cell::{Cell, CellError, Encoder};
use serde::Serialize;

use super::Scorer;
use super::row::{Output, with_row_buffer};
use crate::{Intervals, Link, Model, ModelError};
use header::Header;
use originals::Originals;

/// How many ways of naming the columns a scorer remembers. Any further one is matched on each call.
const REMEMBERED_HEADERS: usize = 8;

/// Marks a feature that has no value yet. It is a NaN that no arithmetic gives.
const UNSET: u32 = 0x7fa5_5a5a;

/// Scores single rows by name, from [`Model::row_scorer`]. Build it once and share it.
///
/// A cell may be a number, text, a `bool` or nothing, and is read by its column's rule, as a file's
/// would be. Names are matched as [`Model::match_header`] does. Every input and any offset must be
/// named; other names are ignored. After the first row of each shape on each thread,
/// predicting one allocates nothing.
#[derive(Clone, Debug)]
pub struct RowScorer {
    model: Model,
    rounds: (usize, usize),
    link: Link,
    columns: Arc<Columns>,
}

/// The columns that a row needs. A *slot* is a position among the inputs, or the offset's after them.
#[derive(Debug)]
struct Columns {
    offset: Option<Encoder>,
    headers: [OnceLock<Header>; REMEMBERED_HEADERS],
}

impl Model {
    /// A scorer of single rows that are given by name.
    pub fn row_scorer(&self) -> RowScorer {
        let (model, parts) = (self.for_f64_input().clone(), self.parts());
        let offset = parts.columns.offset_field().map(Encoder::new);
        let columns = Columns { offset, headers: Default::default() };
        RowScorer {
            model,
            rounds: (0, self.rounds()),
            link: parts.link,
            columns: Arc::new(columns),
        }
    }
}

/// A name and its cell, as a tuple or a reference to one.
pub trait Pair<'a> {
    /// The column's name.
    fn name(&self) -> &str;
    /// Its value.
    fn cell(&self) -> Cell<'a>;
}

impl<'a, K: AsRef<str>, V: Into<Cell<'a>> + Clone> Pair<'a> for (K, V) {
    fn name(&self) -> &str {
        self.0.as_ref()
    }

    fn cell(&self) -> Cell<'a> {
        self.1.clone().into()
    }
}

impl<'a, P: Pair<'a>> Pair<'a> for &P {
    fn name(&self) -> &str {
        P::name(self)
    }

    fn cell(&self) -> Cell<'a> {
        P::cell(self)
    }
}

impl RowScorer {
    /// Uses the trees of these rounds only, as [`Scorer::rounds`] does.
    #[must_use]
    pub fn rounds(self, rounds: impl RangeBounds<usize>) -> Self {
        Self { rounds: self.model.scorer().rounds(rounds).rounds, ..self }
    }

    /// Gives the raw scores, before the link, in place of predictions.
    #[must_use]
    pub fn margins(self) -> Self {
        Self { link: Link::Identity, ..self }
    }

    /// Predicts a struct or a map into `out`, which has an `f32` or `f64` for each output.
    ///
    /// `None` is a missing value, a variant of an enum is its name, and a date is its text.
    ///
    /// # Errors
    /// When a column is absent or named twice, or a cell does not suit its column.
    pub fn predict<T: Output>(
        &self,
        row: &(impl Serialize + ?Sized),
        out: &mut [T],
    ) -> Result<(), ModelError> {
        self.score(&|sink| serialize::feed(row, sink), out, |_, _| ())
    }

    /// As [`RowScorer::predict`], and returns the ends that [`Model::predict_intervals`] gives.
    ///
    /// # Errors
    /// As those two, and when the scorer gives margins or uses only some rounds.
    pub fn predict_with_interval(
        &self,
        row: &(impl Serialize + ?Sized),
        level: f64,
        out: &mut [f64],
    ) -> Result<[f64; 2], ModelError> {
        let (parts, intervals) = (self.model.parts(), self.check_intervals(level)?);
        let spread = self.model.spread(intervals);
        self.score(&|sink| serialize::feed(row, sink), out, |inputs, predictions| {
            let mut features = vec![0.0; spread.width()];
            intervals.spread_features(parts, inputs, predictions, &mut features);
            let (scorer, mut log_spread) = (spread.scorer(), [0.0]);
            let start = scorer.start(1, None)?;
            scorer.score_inputs(&features, &start, Link::Identity, &mut [0.0], &mut log_spread)?;
            Ok(intervals.around(parts, predictions, log_spread[0], level))
        })?
    }

    fn check_intervals(&self, level: f64) -> Result<&Intervals, ModelError> {
        if self.link != self.model.parts().link {
            return Err(ModelError::NoIntervals { reason: "they are of predictions, not margins" });
        }
        Scorer { rounds: self.rounds, ..self.model.scorer() }.intervals(level)
    }

    /// As [`RowScorer::predict`], for pairs such as `("age", Cell::from(31))`.
    ///
    /// # Errors
    /// As [`RowScorer::predict`].
    pub fn predict_pairs<'a, T: Output>(
        &self,
        pairs: impl IntoIterator<Item: Pair<'a>, IntoIter: Clone>,
        out: &mut [T],
    ) -> Result<(), ModelError> {
        let pairs = pairs.into_iter();
        let feed = |sink: &mut dyn Sink| {
            pairs.clone().try_for_each(|pair| match sink.slot(pair.name())? {
                Some(slot) => sink.set(slot, pair.cell()),
                None => Ok(()),
            })
        };
        self.score(&feed, out, |_, _| ())
    }

    /// `then` sees the row's encoded features and its predictions.
    fn score<T: Output, R>(
        &self,
        feed: Feed<'_>,
        out: &mut [T],
        then: impl FnOnce(&[f32], &[T]) -> R,
    ) -> Result<R, ModelError> {
        with_row_buffer(&self.model, |features, sums| {
            let offset = self.read(feed, features)?;
            let offset = offset.map(|cell| [[self.model.parts().columns.base_margin(cell)]]);
            let base_margins = offset.as_ref().map(|offset| ndarray::aview2(offset));
            let scorer = Scorer { rounds: self.rounds, base_margins, ..self.model.scorer() };
            scorer.score_inputs(features, &scorer.start(1, None)?, self.link, sums, out)?;
            Ok(then(features, out))
        })
    }

    /// Fills in the row's features, derived ones included, and returns its offset.
    fn read(&self, feed: Feed<'_>, features: &mut [f32]) -> Result<Option<f32>, ModelError> {
        let (inputs, derived) = features.split_at_mut(self.model.schema().len());
        Originals::with(|originals| {
            let offset = self.read_inputs(feed, inputs, originals)?;
            self.model.parts().derive(|at| inputs[at], |at| originals.get(at), derived);
            Ok(offset)
        })
    }

    fn read_inputs(
        &self,
        feed: Feed<'_>,
        inputs: &mut [f32],
        originals: &mut Originals,
    ) -> Result<Option<f32>, ModelError> {
        let headers = &self.columns.headers;
        for header in headers.iter().map_while(OnceLock::get) {
            match self.read_as(header, feed, inputs, originals) {
                Err(Stop::OtherHeader) => {}
                read => return Ok(read?),
            }
        }
        let mut names = Vec::new();
        feed(&mut names)?;
        let offset = self.columns.offset.as_ref().map(|offset| offset.field().name.as_str());
        let header =
            Header::new(names, &Vec::from_iter(self.model.schema().names().chain(offset)))?;
        let read = self.read_as(&header, feed, inputs, originals);
        if let Some(free) = headers.iter().find(|known| known.get().is_none()) {
            free.get_or_init(|| header);
        }
        Ok(read?)
    }

    fn read_as(
        &self,
        header: &Header,
        feed: Feed<'_>,
        inputs: &mut [f32],
        originals: &mut Originals,
    ) -> Result<Option<f32>, Stop> {
        inputs.fill(f32::from_bits(UNSET));
        let mut row = EncodedRow {
            encoders: self.model.inputs().aligner().encoders(),
            offset_encoder: self.columns.offset.as_ref(),
            unseen_code: self.model.inputs().unseen_code,
            needs_original: &self.model.inputs().needs_original,
            originals,
            header,
            position: 0,
            unset: inputs.len() + usize::from(self.columns.offset.is_some()),
            inputs,
            offset: f32::from_bits(UNSET),
        };
        feed(&mut row)?;
        if row.unset > 0 {
            Err(Stop::OtherHeader)
        } else {
            Ok(row.offset_encoder.map(|_| row.offset))
        }
    }
}

/// Passes the row's names and cells to a sink. It may be called more than once.
type Feed<'a> = &'a dyn Fn(&mut dyn Sink) -> Result<(), Stop>;

/// Takes a row's names and cells in turn.
trait Sink {
    /// The slot for the cell of this name, or `None` if the cell is not wanted.
    fn slot(&mut self, name: &str) -> Result<Option<usize>, Stop>;
    fn set(&mut self, slot: usize, cell: Cell<'_>) -> Result<(), Stop>;
    fn field(&self, slot: usize) -> &Field;
}

/// Why a row was not read to its end.
#[derive(Debug, thiserror::Error)]
enum Stop {
    /// The row is not named as the remembered header is.
    #[error("the row changed its names while it was being read")]
    OtherHeader,
    #[error(transparent)]
    Refused(Box<ModelError>),
}

impl From<ModelError> for Stop {
    fn from(error: ModelError) -> Self {
        Self::Refused(Box::new(error))
    }
}

impl From<Stop> for ModelError {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::OtherHeader => Self::Row { reason: stop.to_string() },
            Stop::Refused(error) => *error,
        }
    }
}

/// Collects the names, and skips the cells.
impl Sink for Vec<String> {
    fn slot(&mut self, name: &str) -> Result<Option<usize>, Stop> {
        self.push(name.to_owned());
        Ok(None)
    }

    fn set(&mut self, _: usize, _: Cell<'_>) -> Result<(), Stop> {
        unreachable!("no slot was given out")
    }

    fn field(&self, _: usize) -> &Field {
        unreachable!("no slot was given out")
    }
}

struct EncodedRow<'a> {
    encoders: &'a [Encoder],
    offset_encoder: Option<&'a Encoder>,
    unseen_code: f32,
    needs_original: &'a [bool],
    originals: &'a mut Originals,
    header: &'a Header,
    /// How many names have come.
    position: usize,
    /// How many slots have no value yet.
    unset: usize,
    inputs: &'a mut [f32],
    offset: f32,
}

impl EncodedRow<'_> {
    fn encoder(&self, slot: usize) -> &Encoder {
        self.encoders.get(slot).or(self.offset_encoder).expect("the last slot is the offset's")
    }
}

impl Sink for EncodedRow<'_> {
    fn slot(&mut self, name: &str) -> Result<Option<usize>, Stop> {
        self.position += 1;
        self.header.slot(self.position - 1, name)
    }

    fn set(&mut self, slot: usize, cell: Cell<'_>) -> Result<(), Stop> {
        let encoder = self.encoder(slot);
        let value = match (encoder.encode(cell), cell) {
            (Ok(Some(value)), _) => value,
            // A number cannot name a category here, and must not be taken for its code.
            (Ok(None), Cell::Number(_) | Cell::Integer(_)) if !encoder.takes_numbers() => {
                return Err(bad_cell(encoder, cell, CellError::NotACategory));
            }
            (Ok(None), _) => self.unseen_code,
            (Err(fault), _) => return Err(bad_cell(encoder, cell, fault)),
        };
        let place = self.inputs.get_mut(slot).unwrap_or(&mut self.offset);
        if std::mem::replace(place, value).to_bits() != UNSET {
            return Err(header::named_twice(&self.field(slot).name).into());
        }
        if self.needs_original.get(slot) == Some(&true) {
            self.originals.set(slot, &self.encoders[slot], cell);
        }
        self.unset -= 1;
        Ok(())
    }

    fn field(&self, slot: usize) -> &Field {
        self.encoder(slot).field()
    }
}

#[cold]
fn bad_cell(encoder: &Encoder, cell: Cell<'_>, fault: CellError) -> Stop {
    let value = match cell {
        Cell::Text(text) => format!("{text:?}"),
        Cell::Number(number) => number.to_string(),
        Cell::Integer(number) => number.to_string(),
        Cell::Bool(truth) => truth.to_string(),
        _ => "a date".to_owned(),
    };
    ModelError::Cell { column: encoder.field().name.clone(), value, fault }.into()
}
