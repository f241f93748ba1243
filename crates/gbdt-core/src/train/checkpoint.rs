//! A journal of finished rounds, from which a killed training resumes.
//!
//! Resuming replays the recorded trees through the same rounds instead of growing them, which
//! restores every margin, dropout weight and metric to the bit. So only trees are stored.
//!
//! The file is [`MAGIC`], then records: a payload's length and CRC-32 as little-endian `u32`s, and
//! the payload, a [`Record`] in postcard. It is only appended to, and a torn end is dropped.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use boskage_tensor_core::Collective;
use ndarray::{Array1, Axis, aview1};

use super::booster::Booster;
use super::inputs::Inputs;
use super::ranks;
use crate::data::fingerprint;
use crate::grow::to_binned;
use crate::model::{ModelParts, Tree};
use crate::parallel::lock;
use crate::{BoxError, Error, Model, Pair, Result};

const MAGIC: &[u8] = b"Boskage checkpoint 2\n";
/// A power cut loses no more than this, and a killed process only the round under way.
const SYNC_EVERY: Duration = Duration::from_secs(5);

/// The fingerprint of a fit, and its next round.
type Record = (u64, Vec<Tree>);

/// A file in which training records each round; see [`Trainer::checkpoint`](crate::Trainer::checkpoint).
///
/// One checkpoint can serve a series of fits, such as a hold-out and then all rows. In a job of
/// several ranks, only rank 0 touches the file.
#[derive(Debug)]
pub struct Checkpoint {
    path: PathBuf,
    journal: Mutex<Option<Journal>>,
}

#[derive(Debug)]
struct Journal {
    file: File,
    synced: Instant,
    replayed: usize,
}

impl Checkpoint {
    /// The file is opened, or created, by the first fit.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), journal: Mutex::default() }
    }

    /// How many rounds the fits so far found in the file.
    pub fn rounds_found(&self) -> usize {
        lock(&self.journal).as_ref().map_or(0, |journal| journal.replayed)
    }

    /// Deletes the file, once the model is safe.
    ///
    /// # Errors
    /// When the system refuses.
    pub fn remove(&self) -> Result<()> {
        let removed = lock(&self.journal).take().map(|_locked| std::fs::remove_file(&self.path));
        removed.unwrap_or(Ok(())).map_err(|source| self.failure(source))
    }

    fn failure(&self, source: impl Into<BoxError>) -> Error {
        Error::Checkpoint { path: self.path.clone(), source: source.into() }
    }

    /// The rounds recorded for the fit with this fingerprint, on every rank.
    fn rounds(&self, fit: u64, collective: &dyn Collective) -> Result<Vec<Vec<Tree>>> {
        let own = if collective.rank() == 0 { self.load(fit) } else { Ok(Vec::new()) };
        let own = own.map_err(|source| self.failure(source))?;
        if collective.ranks() == 1 {
            return Ok(own);
        }
        let all = collective.all_gather(&postcard::to_allocvec(&own).expect("trees are plain"))?;
        postcard::from_bytes(&all[0]).map_err(|error| self.failure(error.to_string()))
    }

    fn load(&self, fit: u64) -> io::Result<Vec<Vec<Tree>>> {
        let mut journal = lock(&self.journal);
        let is_first_fit = journal.is_none();
        let mut file = match &*journal {
            Some(journal) => journal.file.try_clone()?,
            None => self.open()?,
        };
        file.rewind()?;
        let mut own = Vec::new();
        let mut reader = BufReader::new(&file);
        let magic = read_at_most(&mut reader, MAGIC.len() as u64)?;
        if !MAGIC.starts_with(&magic) {
            return Err(io::Error::other("it is not a checkpoint of this version of Boskage"));
        }
        let mut valid_bytes = if magic == MAGIC { MAGIC.len() as u64 } else { 0 };
        let mut must_match = is_first_fit;
        while let Some(((of, trees), bytes)) = read_record(&mut reader)? {
            valid_bytes += bytes;
            if of == fit {
                own.push(trees);
            } else if must_match {
                let why = "it was made with other rows or settings; use those, or delete it";
                return Err(io::Error::other(why));
            }
            must_match = false;
        }

        file.set_len(valid_bytes)?;
        file.seek(io::SeekFrom::End(0))?;
        if valid_bytes == 0 {
            file.write_all(MAGIC)?;
        }
        journal.get_or_insert(Journal { file, synced: Instant::now(), replayed: 0 }).replayed +=
            own.len();
        Ok(own)
    }

    fn open(&self) -> io::Result<File> {
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(&self.path)?;
        // Some shared file systems have no locks, which is no reason not to train.
        if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other("another training is using it"));
        }
        Ok(file)
    }

    fn record(&self, fit: u64, trees: &[Tree], collective: &dyn Collective) -> Result<()> {
        let mut journal = lock(&self.journal);
        let Some(journal) = journal.as_mut().filter(|_| collective.rank() == 0) else {
            return Ok(());
        };
        let payload = postcard::to_allocvec(&(fit, trees)).expect("trees are plain");
        let len = u32::try_from(payload.len()).map_err(|_| self.failure("a round exceeds 4 GB"))?;
        let head = [len, crc32fast::hash(&payload)].map(u32::to_le_bytes);
        let mut written = journal.file.write_all(&[head.as_flattened(), &payload].concat());
        if written.is_ok() && journal.synced.elapsed() > SYNC_EVERY {
            written = journal.file.sync_data();
            journal.synced = Instant::now();
        }
        written.map_err(|source| self.failure(source))
    }
}

/// One fit's use of a checkpoint.
pub(super) struct Recorder<'a> {
    checkpoint: &'a Checkpoint,
    fit: u64,
    recorded: std::vec::IntoIter<Vec<Tree>>,
}

impl<'a> Recorder<'a> {
    /// `None` if the training has no checkpoint. `parts` is the model before the first round.
    pub(super) fn new(inputs: &Inputs<'a>, parts: &ModelParts) -> Result<Option<Self>> {
        let Some(checkpoint) = inputs.options.checkpoint else { return Ok(None) };
        let (bins, collective) = (&inputs.rows.bins, inputs.options.collective);
        let features = bins
            .fingerprint
            .ok_or_else(|| checkpoint.failure("give it to the trainer before binning"))?;
        let targets = inputs.targets();
        let sizes = targets.groups().unwrap_or_default().iter();
        let sizes: Array1<f32> =
            sizes.flat_map(|&size| std::iter::repeat_n(size as f32, size)).collect();
        let weights = aview1(targets.weights().unwrap_or_default());
        let [weights, sizes] =
            [weights, sizes.view()].map(|column| Some(column.insert_axis(Axis(1))));
        let mut hashes = vec![features];
        for values in [Some(targets.labels()), targets.base_margins(), weights, sizes] {
            let own = values.map_or(0, |values| fingerprint(values.into(), bins.span.first as u64));
            hashes.push(ranks::sum(own, inputs.options.ranks())?);
        }
        let mut plan = Model::new(parts.clone())?.to_bytes();
        plan.extend(inputs.settings.fingerprint().bytes());
        let halves = [crc32fast::hash(&plan), crc32fast::hash(format!("{hashes:?}").as_bytes())];
        let fit = u64::from(halves[0]) << 32 | u64::from(halves[1]);
        let recorded = checkpoint.rounds(fit, collective)?.into_iter();
        Ok(Some(Self { checkpoint, fit, recorded }))
    }

    /// Replays the next round if it is recorded, and otherwise grows and records it.
    pub(super) fn round(
        &mut self,
        booster: &mut Booster<'_>,
        round: usize,
        given: Option<&[Pair]>,
    ) -> Result<Vec<Tree>> {
        let Inputs { options, rows, .. } = booster.inputs;
        let Some(trees) = self.recorded.next() else {
            let trees = booster.grow_round(round, given)?;
            return self.checkpoint.record(self.fit, &trees, options.collective).map(|()| trees);
        };
        let binned: Option<Vec<_>> =
            trees.iter().map(|tree| to_binned(tree, &rows.bins.cuts)).collect();
        let binned = binned.filter(|binned| binned.len() == booster.trees_per_round());
        let misfit = || self.checkpoint.failure("its trees do not fit these rows; delete it");
        booster.replay_round(round, &trees, binned.ok_or_else(misfit)?).map(|()| trees)
    }
}

fn read_at_most(reader: &mut impl Read, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(most).read_to_end(&mut bytes).map(|_| bytes)
}

/// The next record and its size in bytes, unless it is torn or damaged.
fn read_record(reader: &mut impl Read) -> io::Result<Option<(Record, u64)>> {
    let head = read_at_most(reader, 8)?;
    let &[len, checksum] = head.as_chunks().0 else { return Ok(None) };
    let [len, checksum] = [len, checksum].map(u32::from_le_bytes);
    let payload = read_at_most(reader, len.into())?;
    let is_intact = payload.len() == len as usize && crc32fast::hash(&payload) == checksum;
    let record = is_intact.then(|| postcard::from_bytes(&payload).ok()).flatten();
    Ok(record.map(|record| (record, 8 + u64::from(len))))
}
