//! Tables of which each rank of a job reads only its share.

use boskage_tensor_core::collective::{Ranks, Solo, Span};
use boskage_tensor_core::{Collective, Table};

use super::block::MEMORY_BLOCK_ROWS;
use super::error::{Error, ErrorKind};
use super::file::DataFile;
use super::files::{Loaded, TableFiles, build, check_date_format};
use super::portions::{self, Portion};
use super::reader::TableReader;
use super::stream::Stream;

impl TableFiles {
    /// Whether the files fall into about even shares for so many ranks. LIBSVM never does, and a
    /// file that is compressed or not in UTF-8 goes to one rank whole.
    pub fn can_be_shared(&self, ranks: usize) -> bool {
        portions::are_even(&self.locator.files, ranks)
    }

    /// Reads this rank's consecutive share of the rows, which may be empty. Every rank of the job
    /// calls it on the same files, and gets the schema and the notes that [`read`](Self::read) gives.
    /// [`Loaded::origin`] counts the rows of all ranks.
    ///
    /// # Errors
    /// As `read`, which ends the job; or when the files are LIBSVM, or another rank has failed.
    pub fn read_share(&self, job: &dyn Collective) -> Result<Loaded, Error> {
        self.with_share(Ranks(job), Self::read_among)
    }

    /// The same as a [stream](Self::stream), whose rows count from the share's first.
    ///
    /// # Errors
    /// As [`read_share`](Self::read_share).
    pub fn stream_share(&self, job: &dyn Collective) -> Result<Stream, Error> {
        self.with_share(Ranks(job), Self::stream_among)
    }

    fn with_share<T>(
        &self,
        ranks: Ranks<'_>,
        read: impl FnOnce(&Self, Ranks<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let attempt = || {
            let files = &self.locator.files;
            let sizes = Vec::from_iter(files.iter().map(|file| file.input.len));
            if ranks.gather(&sizes)? != sizes.repeat(ranks.ranks()) {
                return Err(ErrorKind::OtherFiles.into());
            } else if self.is_sparse() {
                let fix = "read it whole on every rank";
                return Err(
                    ErrorKind::Unsupported { format: "LIBSVM, which has no shares", fix }.into()
                );
            }
            read(&Self { portions: portions::of_rank(files, ranks)?.into(), ..self.clone() }, ranks)
        };
        attempt().inspect_err(|error| ranks.abort(&error.to_string()))
    }
}

impl TableReader {
    /// Reads the text that a program holds, such as a data frame's strings, as the same columns of a
    /// Parquet file would be read. Each column of categories is taken as text, with its levels as the
    /// strings; columns of other kinds are left out.
    ///
    /// # Errors
    /// When a column is ambiguous, or an option names one that is absent.
    pub fn read_texts(&self, table: &Table) -> Result<Loaded, Error> {
        self.read_shared_texts(table, &Solo)
    }

    /// [`read_texts`](Self::read_texts) for one rank's share of the rows. Each rank's columns may
    /// have their own levels, and come out with those of the whole.
    ///
    /// # Errors
    /// As `read_texts`, which ends the job; or when another rank has failed.
    pub fn read_shared_texts(&self, table: &Table, job: &dyn Collective) -> Result<Loaded, Error> {
        let ranks = Ranks(job);
        let attempt = || {
            check_date_format(self)?;
            let columns = (0..table.schema().len()).filter(|&at| table.texts(at).is_some());
            let (texts, span) = (table.select(columns), ranks.span(table.rows())?);
            let head =
                if ranks.is_alone() { texts.clone() } else { first_block(&texts, span, ranks)? };
            let portions = [Portion::Held(span.first as u64, texts)].into();
            let files = TableFiles::whole(self.clone(), vec![DataFile::in_memory(head)]);
            TableFiles { portions, ..files }.read_among(ranks)
        };
        attempt().inspect_err(|error: &Error| ranks.abort(&error.to_string()))
    }
}

/// The first rows of the whole, from which the columns' types are first guessed.
fn first_block(texts: &Table, span: Span, ranks: Ranks<'_>) -> Result<Table, Error> {
    let mut head = Table::builder();
    for (at, name) in texts.schema().names().enumerate() {
        let (levels, codes) = texts.texts(at).expect("they are categories");
        // A mark sets an empty text apart from a missing one.
        let marked = |row: usize| match codes[row] {
            code if code.is_nan() => String::new(),
            code => format!("+{}", &levels[code as usize]),
        };
        let mut cells = Vec::new();
        ranks.for_each_text(span.among(0..MEMORY_BLOCK_ROWS).map(marked), |_, cell| {
            cells.push(cell.strip_prefix('+').map(str::to_owned));
        })?;
        head = head.categories(name, cells);
    }
    Ok(build(head))
}
