//! Finds the text columns, and the features that are derived from dates and texts by default.

use boskage_tensor_core::calendar::SECONDS_PER_DAY;
use boskage_tensor_core::cell::TextUse;
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::{Field, Kind, Schema, Table};

use super::Recipe;
use super::target_sums::EncodedTargets;
use crate::model::{DatePart, Format, Operation, whole_seconds, words_in};
use crate::task::{Plan, Task};
use crate::{Error, Features, Monotone, Params, Result};

/// A column with fewer different cells is not taken for text.
const FEWEST_TEXTS: usize = 20;
/// With fewer categories than this, their words add nothing.
const FEWEST_NAMES: usize = 50;
/// A category of fewer rows is rare, so that others with its words can help.
const RARE_ROWS: usize = 10;
/// Texts of this many words are sentences, however often they recur.
const SENTENCE_WORDS: f64 = 8.0;
/// These limits bound the derived features of a very wide table.
const MOST_DATES: usize = 16;
const MOST_GUESSED_TEXTS: usize = 16;
/// A numeric time column within this range, from 1980 to 2099, is taken for Unix seconds.
const UNIX_SECONDS: std::ops::Range<f64> = 315_532_800.0..4_102_444_800.0;

/// The inputs that features may be derived from. A derived feature would escape its input's
/// monotone constraint.
pub(in crate::task::auto) fn open_columns(schema: &Schema, params: &Params) -> Result<Vec<u32>> {
    let settings = &params.settings;
    let mut is_open = vec![settings.may_derive(); schema.len()];
    let monotone = settings.monotone_constraints.iter().filter(|(_, way)| *way != Monotone::Free);
    for feature in monotone.map(|(feature, _)| feature).chain(&settings.ignored_features) {
        is_open[feature.find(schema)?] = false;
    }
    Ok((0..).zip(is_open).filter_map(|(at, is_open)| is_open.then_some(at)).collect())
}

/// Whether training may read the words of this column. Rows to validate on should then keep the
/// cells that its levels lack.
pub fn may_be_text(field: &Field) -> bool {
    field.notation.text.is_some() || mean_words(field).is_some()
}

/// The mean number of words in a level, if many levels have several.
fn mean_words(field: &Field) -> Option<f64> {
    const EXAMINED: usize = 1000;
    let levels = field.kind.levels();
    let sample = levels.iter().step_by(1 + levels.len() / EXAMINED);
    let words = Vec::from_iter(sample.map(words_in));
    let phrases = words.iter().filter(|&&words| words > 1).count();
    let is_wordy = levels.len() >= FEWEST_TEXTS && 4 * phrases >= words.len();
    is_wordy.then(|| words.iter().sum::<usize>() as f64 / words.len() as f64)
}

/// Whether phrases recur so seldom that they are free text, and not the names of categories.
pub(in crate::task::auto) fn are_mostly_distinct(distinct: usize, cells: usize) -> bool {
    2 * distinct > cells
}

/// What a column of phrases is, given the rows of each level.
fn text_use(mean_words: f64, rows: &[usize]) -> Option<TextUse> {
    let distinct = rows.iter().filter(|&&rows| rows > 0).count();
    let cells: usize = rows.iter().sum();
    let rare: usize = rows.iter().filter(|&&rows| rows < RARE_ROWS).sum();
    let are_sentences = distinct >= FEWEST_NAMES && mean_words >= SENTENCE_WORDS;
    if (distinct >= FEWEST_TEXTS && are_mostly_distinct(distinct, cells)) || are_sentences {
        Some(TextUse::Free)
    } else {
        (distinct >= FEWEST_NAMES && 20 * rare >= cells).then_some(TextUse::Category)
    }
}

impl Task<'_> {
    /// The same rows with the columns that look like text marked as such, if there are any.
    pub(in crate::task::auto) fn with_texts_marked(
        &self,
        params: &Params,
        plan: &Plan<'_>,
    ) -> Result<Option<Task<'_>>> {
        let is_table = matches!(self.dataset.features(), Features::Table(_));
        if !(is_table && params.are_ours() && EncodedTargets::suit(self))
            || plan.continuing.is_some()
            || !plan.may_read_text()
        {
            return Ok(None);
        }
        let schema = self.dataset.schema()?;
        let guess = |at: u32| {
            let field = &schema.fields()[at as usize];
            let words = mean_words(field).filter(|_| field.notation.text.is_none())?;
            Some((at as usize, words, vec![0; field.kind.levels().len()]))
        };
        let mut wordy =
            Vec::from_iter(open_columns(&schema, params)?.into_iter().filter_map(guess));
        if wordy.is_empty() {
            return Ok(None);
        }
        self.dataset.features.for_each_table(&schema, |_, table| {
            for (at, _, rows) in &mut wordy {
                let codes = table.encoded(*at).iter().filter(|code| !code.is_nan());
                codes.for_each(|&code| rows[code as usize] += 1);
            }
            plan.options().check_cancelled_if_alone()
        })?;
        wordy.iter_mut().try_for_each(|(.., rows)| self.ranks.add_counts(rows))?;
        wordy.sort_by(|a, b| b.1.total_cmp(&a.1));
        let texts =
            wordy.iter().filter_map(|(at, words, rows)| Some((*at, text_use(*words, rows)?)));
        let mut fields = schema.fields().to_vec();
        texts.take(MOST_GUESSED_TEXTS).for_each(|(at, text)| fields[at].notation.text = Some(text));
        let marked = Schema::new(fields);
        Ok(Some(self.with_features(self.dataset.features.aligned(&marked)?)))
    }
}

/// The recipes for a new model's texts and, with our defaults, for its dates and clock times.
pub(in crate::task::auto) fn usual(
    task: &Task<'_>,
    params: &Params,
    plan: &Plan<'_>,
) -> Result<Vec<Recipe>> {
    if plan.continuing.is_some() || !matches!(task.dataset.features(), Features::Table(_)) {
        return Ok(Vec::new());
    }
    let schema = task.dataset.schema()?;
    check_that_text_is_read(task, &schema, params, plan)?;
    let open = open_columns(&schema, params)?;
    let field = |at: u32| &schema.fields()[at as usize];
    let such =
        |is_meant: fn(&Field) -> bool| open.iter().copied().filter(move |&at| is_meant(field(at)));
    let mut recipes = Vec::new();
    if params.are_ours() && !plan.is_for_xgboost() {
        let dates = such(|field| matches!(field.kind, Kind::Timestamp { .. })).take(MOST_DATES);
        let mut dates = Vec::from_iter(dates);
        let time = task.timeline().and_then(|timeline| schema.position(&timeline.column));
        let numeric_time =
            such(|field| field.kind == Kind::Number).find(|&at| Some(at as usize) == time);
        if let Some(time) = numeric_time {
            let [first, last] =
                task.ranks.extremes(task.times().unwrap_or_default().iter().copied())?;
            dates.extend(
                (UNIX_SECONDS.contains(&first) && UNIX_SECONDS.contains(&last)).then_some(time),
            );
        }
        recipes = of_dates(task, &schema, dates, plan)?;
        let clocks = such(|field| field.notation.clock.is_some() && field.only_rounds());
        let difference = |pair| Recipe::Pair(pair, Operation::Difference);
        recipes.extend(later_and_earlier(&Vec::from_iter(clocks)).map(difference));
    }
    for at in such(|field| field.notation.text.is_some()).filter(|_| plan.may_read_text()) {
        recipes.push(Recipe::TextScore(at));
        recipes.extend(field(at).is_free_text().then_some(Recipe::TextLength(at)));
    }
    Ok(recipes)
}

/// A column that the user calls text must not be left out in silence.
fn check_that_text_is_read(
    task: &Task<'_>,
    schema: &Schema,
    params: &Params,
    plan: &Plan<'_>,
) -> Result<()> {
    let Some(text) = schema.fields().iter().find(|field| field.is_free_text()) else {
        return Ok(());
    };
    let reason = if !params.settings.interaction_constraints.is_empty() {
        "under interaction_constraints"
    } else if !params.settings.feature_weights.is_empty() {
        "under feature_weights"
    } else if !EncodedTargets::suit(task) {
        "for survival times"
    } else if plan.format.is_some_and(|format| format != Format::Boskage) {
        "by a model that is to be exported"
    } else {
        return Ok(());
    };
    Err(Error::UnreadText { column: text.name.clone(), reason })
}

fn later_and_earlier(columns: &[u32]) -> impl Iterator<Item = [u32; 2]> {
    let later = 1..columns.len().min(MOST_DATES);
    later.flat_map(move |at| columns[..at].iter().map(move |&earlier| [columns[at], earlier]))
}

/// The date parts that vary and complete a cycle, and the differences of dates. It takes a pass.
fn of_dates(
    task: &Task<'_>,
    schema: &Schema,
    mut dates: Vec<u32>,
    plan: &Plan<'_>,
) -> Result<Vec<Recipe>> {
    if dates.is_empty() {
        return Ok(Vec::new());
    }
    let mut ranges = vec![DateRange::default(); dates.len()];
    task.dataset.features.for_each_table(schema, |_, table| {
        ranges.iter_mut().zip(&dates).for_each(|(range, &at)| range.add(table, at as usize));
        plan.options().check_cancelled_if_alone()
    })?;
    ranges.iter_mut().try_for_each(|range| range.join(task.ranks))?;
    // Over one cycle a part can stand in for a trend, and a forecast then falls back when it wraps.
    // Half a cycle more lets the trees, and the latest rows that are held out, tell the two apart.
    let cycles = if task.timeline().is_some() { 1.5 } else { 1.0 };
    let mut recipes = Vec::new();
    for (range, &at) in ranges.iter().zip(&dates) {
        recipes.extend(range.useful_parts(cycles).map(|part| Recipe::DatePart(at, part)));
    }
    let mut varies = ranges.iter().map(|range| range.days() > 0.0);
    let is_date = |at: u32| schema.fields()[at as usize].kind != Kind::Number;
    dates.retain(|&at| varies.next() == Some(true) && is_date(at));
    recipes.extend(later_and_earlier(&dates).map(Recipe::DateDifference));
    Ok(recipes)
}

/// How a column's moments vary.
#[derive(Clone, Default)]
struct DateRange {
    /// The least and the most seconds.
    bounds: Option<[f64; 2]>,
    /// Each part of the first moment, until another moment differs in it.
    constant: [Option<f32>; DatePart::ALL.len()],
}

impl DateRange {
    fn add(&mut self, table: &Table, at: usize) {
        let (kind, exact, rounded) =
            (&table.schema().fields()[at].kind, table.exact(at), table.values(at));
        for row in 0..table.rows() {
            let seconds = whole_seconds(match (kind, exact) {
                (Kind::Timestamp { .. }, Some(days)) => days[row],
                (&Kind::Timestamp { origin }, None) => f64::from(origin) + f64::from(rounded[row]),
                _ => exact.map_or(rounded[row].into(), |seconds| seconds[row]) / SECONDS_PER_DAY,
            });
            if seconds.is_nan() {
                continue;
            }
            let [least, most] = self.bounds.get_or_insert_with(|| {
                self.constant = DatePart::ALL.map(|part| Some(part.of(seconds)));
                [seconds; 2]
            });
            (*least, *most) = (least.min(seconds), most.max(seconds));
            for (constant, part) in self.constant.iter_mut().zip(DatePart::ALL) {
                constant.take_if(|first| *first != part.of(seconds));
            }
        }
    }

    /// Combines the ranges of all ranks.
    fn join(&mut self, ranks: Ranks<'_>) -> Result<()> {
        for constant in &mut self.constant {
            let all = ranks.gather(self.bounds.map(|_| constant.unwrap_or(f32::NAN)).as_slice())?;
            *constant = all.first().copied().filter(|first| all.iter().all(|own| own == first));
        }
        let [least, most] = ranks.extremes(self.bounds.into_iter().flatten())?;
        self.bounds = (least <= most).then_some([least, most]);
        Ok(())
    }

    fn days(&self) -> f64 {
        self.bounds.map_or(0.0, |[least, most]| (most - least) / SECONDS_PER_DAY)
    }

    /// The parts that vary and span enough `cycles`. Within one, a part says no more than the date.
    fn useful_parts(&self, cycles: f64) -> impl Iterator<Item = DatePart> {
        let fewest_days = |part| match part {
            DatePart::TimeOfDay => 1.0,
            DatePart::Weekday => 7.0,
            DatePart::DayOfMonth => 59.0,
            DatePart::DayOfYear => 366.0,
        };
        let varying = DatePart::ALL.into_iter().zip(self.constant).filter(|(_, own)| own.is_none());
        varying.map(|(part, _)| part).filter(move |&part| self.days() >= cycles * fewest_days(part))
    }
}
