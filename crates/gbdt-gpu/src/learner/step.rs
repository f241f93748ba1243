//! One step of growth: a single table goes to the card, and a single block of answers comes back.

use std::collections::HashMap;

use boskage_gbdt_core::device::{Candidate, NodeId, Search, Sum};
use boskage_gbdt_core::formulas::Penalty;

use super::pool::Slot;
use super::table::{WordTable, record};
use super::{Learner, Margins, RowList};
use crate::driver::launch;
use crate::kernels::histogram::{histogram, prepare};
use crate::kernels::records::{BuildRecord, Division, LEFT, RIGHT, SMALLER, SPARSE, SearchRecord};
use crate::kernels::route::{TURNS, partition};

/// The work of one step, as it is gathered.
#[derive(Default)]
pub(super) struct Step {
    pub table: WordTable,
    /// For each page, the rows of each parent.
    pub divisions: Vec<Vec<Division>>,
    /// The left child of each parent; the root counts as the left child of a finished division.
    pub left_children: Vec<NodeId>,
    builds: Vec<BuildRecord>,
    requests: Vec<SearchRecord>,
    /// The node of each request.
    searched: Vec<NodeId>,
    /// For each build, whether its left and right child's histograms should be kept.
    keeps: Vec<[bool; 2]>,
    /// Where each distinct set of features is in the table, by its address.
    feature_sets: HashMap<usize, u32>,
}

/// In place of a parent's slot when there is nothing to subtract from.
const NO_PARENT: Slot = Slot::MAX;

impl Step {
    pub fn new(pages: usize) -> Self {
        Self { divisions: vec![Vec::new(); pages], ..Self::default() }
    }

    /// Adds up one child of the latest parent.
    pub fn build(&mut self, side: usize, slot: Slot, parent: Option<Slot>, totals: [Sum; 2]) {
        let division = self.left_children.len() as u32 - 1;
        let (side, parent) = (side as u32, parent.unwrap_or(NO_PARENT));
        self.builds.push(BuildRecord { division, side, slot, parent, totals, ..<_>::default() });
        self.keeps.push([false; 2]);
    }

    /// Searches a child whose histogram comes from the latest build.
    pub fn search(&mut self, node: NodeId, search: &Search, smoothing: f64) {
        let build = self.builds.len() - 1;
        let words = search.features.words();
        let side = node - self.left_children[self.left_children.len() - 1];
        let features = self.feature_sets.entry(words.as_ptr().addr());
        let Penalty { lambda, alpha, min_hess, lower, upper } = search.penalty;
        self.requests.push(SearchRecord {
            build: build as u32,
            side: side as u32,
            features: *features.or_insert_with(|| self.table.push(words) as u32),
            keep: search.keep.into(),
            floor: search.floor,
            smoothing,
            penalty: [lambda, alpha, min_hess, lower, upper],
        });
        self.searched.push(node);
        self.keeps[build][side] = search.keep;
    }
}

/// Where a step's records are in its table.
struct TableOffsets {
    builds: usize,
    requests: usize,
    divisions: usize,
    answers: usize,
}

impl Learner<'_> {
    /// Runs a step, and returns the answer for each node that it asked about.
    pub(super) fn run(
        &mut self,
        mut step: Step,
        divide: bool,
    ) -> boskage_gbdt_core::Result<Vec<(NodeId, Option<Candidate>)>> {
        let tiles: Vec<usize> =
            step.divisions.iter_mut().map(|page| self.number_tiles(page)).collect();
        let builds = step.table.push(&step.builds);
        for request in &mut step.requests {
            request.build = (builds + request.build as usize * BuildRecord::WORDS) as u32;
        }
        let requests = step.table.push(&step.requests);
        let divisions = step.table.push(&step.divisions.concat());
        let offsets = TableOffsets { builds, requests, divisions, answers: step.table.words.len() };
        let end = offsets.answers + step.requests.len() * self.evaluator.answer_words();
        self.margins.queue.reserve::<u32>("a step's table", &mut self.table, end)?;
        self.margins.queue.write(&self.table, 0, &step.table.words)?;

        for (page, tiles) in tiles.into_iter().enumerate() {
            self.add_page(page, if divide { tiles } else { 0 }, &step, &offsets)?;
        }
        if self.collective.ranks() > 1 {
            self.all_reduce(&step.builds)?;
        }
        if self.rules.min_rows > 0 {
            self.apply_min_rows(&mut step, &offsets)?;
        }
        let Margins { queue, matrix, .. } = &mut self.margins;
        let buffers = [&self.table, &self.pool.buffer];
        if matrix.layout.format == SPARSE {
            self.evaluator.add_absent(queue, matrix, buffers, offsets.builds, step.builds.len())?;
        }
        self.evaluator.answer(
            queue,
            buffers,
            offsets.requests,
            step.requests.len(),
            offsets.answers,
        )?;

        let mut reply = vec![0u32; end - offsets.divisions];
        queue.read(&self.table, offsets.divisions, &mut reply)?;
        let (divisions, answers) = reply.split_at(offsets.answers - offsets.divisions);
        let divisions: Vec<Division> = divisions.chunks(Division::WORDS).map(record).collect();
        if divide {
            self.record_lists(&step, &divisions);
        }
        self.keep_or_release(&step, &divisions);
        let answers = answers.chunks(self.evaluator.answer_words());
        Ok(step
            .searched
            .into_iter()
            .zip(answers.map(|words| self.evaluator.candidate(words)))
            .collect())
    }

    /// Numbers the tiles of one page's divisions, and counts them.
    fn number_tiles(&self, divisions: &mut [Division]) -> usize {
        let tile = TURNS * self.margins.matrix.card.specs().threads;
        divisions.iter_mut().fold(0, |tiles, division| {
            division.first_tile = tiles as u32;
            tiles + (division.rows as usize).div_ceil(tile)
        })
    }

    /// Divides one page's rows, and adds those of the built children to their histograms.
    fn add_page(
        &mut self,
        page: usize,
        tiles: usize,
        step: &Step,
        offsets: &TableOffsets,
    ) -> crate::error::Result<()> {
        let Margins { queue, matrix, page_buffer, .. } = &mut self.margins;
        let card = &matrix.card;
        let layout = &matrix.layout;
        let tiling = &self.tiling;
        let table = &self.table;
        let order = &self.orders[page];
        let sums = &self.pool.buffer;
        let expansions = step.left_children.len();
        let builds = step.builds.len();
        let divisions = offsets.divisions + page * expansions * Division::WORDS;
        let bins = &page_buffer.fetch(queue, matrix, page)?;
        launch!(
            queue, partition, [tiles, 1], card.specs().threads,
            reads [bins, &matrix.features, table], writes [table, order],
            scalars [divisions, expansions, layout.row_words], constants [layout.format],
        )?;
        let clear = page == 0;
        let grid =
            if clear { [card.grid_over(layout.bins)[0].div_ceil(4), builds] } else { [1, 1] };
        launch!(
            queue, prepare, grid, card.specs().threads,
            reads [], writes [table, sums],
            scalars [offsets.builds, builds, divisions, layout.bins, clear.into()],
        )?;
        launch!(
            queue, histogram, tiling.grid, tiling.threads,
            reads [bins, bins, &matrix.features, self.pairs.of_page(page), order, &self.sampling, table],
            writes [sums],
            scalars [offsets.builds, builds, layout.row_words, layout.features.len(), tiling.bins],
            constants [layout.format, tiling.stripe_words, tiling.shared_bins, tiling.threads],
        )
    }

    /// Raises each request's least hessian to what `min_rows` asks. That waits for the row counts.
    fn apply_min_rows(
        &mut self,
        step: &mut Step,
        offsets: &TableOffsets,
    ) -> boskage_gbdt_core::Result<()> {
        let queue = &mut self.margins.queue;
        let mut words = vec![0u32; offsets.answers - offsets.divisions];
        queue.read(&self.table, offsets.divisions, &mut words)?;
        let parents = step.left_children.len();
        let mut rows = vec![[0i64; 2]; parents];
        for (at, division) in words.chunks(Division::WORDS).map(record::<Division>).enumerate() {
            rows[at % parents][LEFT] += i64::from(division.lefts);
            rows[at % parents][RIGHT] += i64::from(division.rights);
        }
        self.collective.all_sum(rows.as_flattened_mut())?;
        for request in &mut step.requests {
            let build =
                &step.builds[(request.build as usize - offsets.builds) / BuildRecord::WORDS];
            let side = request.side as usize;
            let rows = rows[build.division as usize][side] as u64;
            let [_, _, min_hess, _, _] = &mut request.penalty;
            *min_hess = self.rules.min_hess(*min_hess, build.totals[side], rows);
        }
        let requests: &[u32] = bytemuck::cast_slice(&step.requests);
        Ok(queue.write(&self.table, offsets.requests, requests)?)
    }

    fn all_reduce(&mut self, builds: &[BuildRecord]) -> boskage_gbdt_core::Result<()> {
        let queue = &mut self.margins.queue;
        let bins = self.margins.matrix.layout.bins;
        let mut sums = vec![Sum::default(); builds.len() * bins];
        for (build, histogram) in builds.iter().zip(sums.chunks_mut(bins)) {
            queue.read(&self.pool.buffer, build.slot as usize, histogram)?;
        }
        self.collective.all_sum(bytemuck::cast_slice_mut(&mut sums))?;
        for (build, histogram) in builds.iter().zip(sums.chunks(bins)) {
            queue.write(&self.pool.buffer, build.slot as usize, histogram)?;
        }
        Ok(())
    }

    fn record_lists(&mut self, step: &Step, divisions: &[Division]) {
        let nodes = step.left_children.iter().max().map_or(0, |left| left + 2);
        for (lists, divisions) in
            self.lists.iter_mut().zip(divisions.chunks(step.left_children.len()))
        {
            lists.resize(lists.len().max(nodes), RowList::default());
            for (&left, &Division { to, lefts, rights, .. }) in
                step.left_children.iter().zip(divisions)
            {
                lists[left] = RowList { from: to, rows: lefts };
                lists[left + 1] = RowList { from: to + lefts, rows: rights };
            }
        }
    }

    fn keep_or_release(&mut self, step: &Step, first_page: &[Division]) {
        for (build, keeps) in step.builds.iter().zip(&step.keeps) {
            let parent = build.division as usize;
            let built = match build.side as usize {
                SMALLER if first_page[parent].lefts <= first_page[parent].rights => LEFT,
                SMALLER => RIGHT,
                side => side,
            };
            for (side, slot) in [(built, build.slot), (1 - built, build.parent)] {
                if keeps[side] {
                    self.pool.keep(step.left_children[parent] + side, slot);
                } else if slot != NO_PARENT {
                    self.pool.release(slot);
                }
            }
        }
    }
}
