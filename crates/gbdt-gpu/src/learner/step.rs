//! One step of growth: a single table goes to the card, and a single block of answers comes back.

use std::collections::HashMap;

use boskage_gbdt_core::device::{Candidate, NodeId, Search, Sum};
use boskage_gbdt_core::formulas::Penalty;

use super::slots::Slot;
use super::table::{Table, record};
use super::{Learner, List, Margins};
use crate::driver::launch;
use crate::kernels::histogram::{histogram, prepare};
use crate::kernels::records::{Build, Division, LEFT, Question, RIGHT, SMALLER, SPARSE};
use crate::kernels::route::{TURNS, partition};

/// The work of one step, as it is gathered.
pub(super) struct Step {
    pub table: Table,
    /// For each page, the rows of each family.
    pub divisions: Vec<Vec<Division>>,
    /// The left child of each family; the root counts as the left child of a finished division.
    pub families: Vec<NodeId>,
    builds: Vec<Build>,
    questions: Vec<Question>,
    /// The node of each question.
    asked: Vec<NodeId>,
    /// For each build, whether its left and right child's histograms should be kept.
    keeps: Vec<[bool; 2]>,
    /// Where each distinct set of features is in the table, by its address.
    feature_sets: HashMap<usize, u32>,
}

/// In place of a parent's slot when there is nothing to subtract from.
const NO_PARENT: Slot = Slot::MAX;

impl Step {
    pub fn new(pages: usize) -> Self {
        Self {
            table: Table::default(),
            divisions: vec![Vec::new(); pages],
            families: Vec::new(),
            builds: Vec::new(),
            questions: Vec::new(),
            asked: Vec::new(),
            keeps: Vec::new(),
            feature_sets: HashMap::new(),
        }
    }

    /// Adds up one child of the latest family.
    pub fn build(&mut self, side: usize, slot: Slot, parent: Option<Slot>, totals: [Sum; 2]) {
        let (division, parent) = (self.families.len() as u32 - 1, parent.unwrap_or(NO_PARENT));
        self.builds.push(Build {
            division,
            side: side as u32,
            slot,
            parent,
            totals,
            ..Build::default()
        });
        self.keeps.push([false; 2]);
    }

    /// Searches a child whose histogram comes from the latest build.
    pub fn ask(&mut self, node: NodeId, search: &Search, smoothing: f64) {
        let (build, words) = (self.builds.len() - 1, search.features.words());
        let side = node - self.families[self.families.len() - 1];
        let features = self.feature_sets.entry(words.as_ptr().addr());
        let Penalty { lambda, alpha, min_hess, lower, upper } = search.penalty;
        self.questions.push(Question {
            build: build as u32,
            side: side as u32,
            features: *features.or_insert_with(|| self.table.push(words) as u32),
            keep: search.keep.into(),
            floor: search.floor,
            smoothing,
            penalty: [lambda, alpha, min_hess, lower, upper],
        });
        self.asked.push(node);
        self.keeps[build][side] = search.keep;
    }
}

/// Where a step's records are in its table.
struct Places {
    builds: usize,
    questions: usize,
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
        for question in &mut step.questions {
            question.build = (builds + question.build as usize * Build::WORDS) as u32;
        }
        let questions = step.table.push(&step.questions);
        let divisions = step.table.push(&step.divisions.concat());
        let places = Places { builds, questions, divisions, answers: step.table.words.len() };
        let end = places.answers + step.questions.len() * self.scanner.answer_words();
        self.margins.queue.reserve::<u32>("a step's table", &mut self.table, end)?;
        self.margins.queue.write(&self.table, 0, &step.table.words)?;

        for (page, tiles) in tiles.into_iter().enumerate() {
            self.add_page(page, if divide { tiles } else { 0 }, &step, &places)?;
        }
        if self.collective.ranks() > 1 {
            self.sum_over_ranks(&step.builds)?;
        }
        let Margins { queue, matrix, .. } = &mut self.margins;
        let buffers = [&self.table, &self.slots.buffer];
        if matrix.layout.format == SPARSE {
            self.scanner.add_absent(queue, matrix, buffers, places.builds, step.builds.len())?;
        }
        self.scanner.answer(
            queue,
            buffers,
            places.questions,
            step.questions.len(),
            places.answers,
        )?;

        let mut reply = vec![0u32; end - places.divisions];
        queue.read(&self.table, places.divisions, &mut reply)?;
        let (divisions, answers) = reply.split_at(places.answers - places.divisions);
        let divisions: Vec<Division> = divisions.chunks(Division::WORDS).map(record).collect();
        if divide {
            self.record_lists(&step, &divisions);
        }
        self.settle_slots(&step, &divisions);
        let answers = answers.chunks(self.scanner.answer_words());
        Ok(step.asked.into_iter().zip(answers.map(|words| self.scanner.candidate(words))).collect())
    }

    /// Numbers the tiles of one page's divisions, and counts them.
    fn number_tiles(&self, divisions: &mut [Division]) -> usize {
        let tile = TURNS * self.margins.matrix.card.traits().threads;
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
        places: &Places,
    ) -> crate::error::Result<()> {
        let Margins { queue, matrix, window, .. } = &mut self.margins;
        let (card, layout, tiling) = (&matrix.card, &matrix.layout, &self.tiling);
        let (table, order, sums) = (&self.table, &self.orders[page], &self.slots.buffer);
        let (families, builds) = (step.families.len(), step.builds.len());
        let divisions = places.divisions + page * families * Division::WORDS;
        let bins = &window.show(queue, matrix, page)?;
        launch!(
            queue, partition, [tiles, 1], card.traits().threads,
            reads [bins, &matrix.features, table], writes [table, order],
            scalars [divisions, families, layout.row_words], constants [layout.format],
        )?;
        let clear = page == 0;
        let grid =
            if clear { [card.grid_over(layout.bins)[0].div_ceil(4), builds] } else { [1, 1] };
        launch!(
            queue, prepare, grid, card.traits().threads,
            reads [], writes [table, sums],
            scalars [places.builds, builds, divisions, layout.bins, clear.into()],
        )?;
        launch!(
            queue, histogram, tiling.grid, tiling.threads,
            reads [bins, bins, &matrix.features, self.pairs.of_page(page), order, &self.intake, table],
            writes [sums],
            scalars [places.builds, builds, layout.row_words, layout.features.len(), tiling.bins],
            constants [layout.format, tiling.stripe_words, tiling.shared_bins, tiling.threads],
        )
    }

    fn sum_over_ranks(&mut self, builds: &[Build]) -> boskage_gbdt_core::Result<()> {
        let (queue, bins) = (&mut self.margins.queue, self.margins.matrix.layout.bins);
        let mut sums = vec![Sum::default(); builds.len() * bins];
        for (build, histogram) in builds.iter().zip(sums.chunks_mut(bins)) {
            queue.read(&self.slots.buffer, build.slot as usize, histogram)?;
        }
        self.collective.all_sum(bytemuck::cast_slice_mut(&mut sums))?;
        for (build, histogram) in builds.iter().zip(sums.chunks(bins)) {
            queue.write(&self.slots.buffer, build.slot as usize, histogram)?;
        }
        Ok(())
    }

    fn record_lists(&mut self, step: &Step, divisions: &[Division]) {
        let nodes = step.families.iter().max().map_or(0, |left| left + 2);
        for (lists, divisions) in self.lists.iter_mut().zip(divisions.chunks(step.families.len())) {
            lists.resize(lists.len().max(nodes), List::default());
            for (&left, &Division { to, lefts, rights, .. }) in step.families.iter().zip(divisions)
            {
                lists[left] = List { from: to, rows: lefts };
                lists[left + 1] = List { from: to + lefts, rows: rights };
            }
        }
    }

    fn settle_slots(&mut self, step: &Step, first_page: &[Division]) {
        for (build, keeps) in step.builds.iter().zip(&step.keeps) {
            let family = build.division as usize;
            let built = match build.side as usize {
                SMALLER if first_page[family].lefts <= first_page[family].rights => LEFT,
                SMALLER => RIGHT,
                side => side,
            };
            for (side, slot) in [(built, build.slot), (1 - built, build.parent)] {
                if keeps[side] {
                    self.slots.keep(step.families[family] + side, slot);
                } else if slot != NO_PARENT {
                    self.slots.release(slot);
                }
            }
        }
    }
}
