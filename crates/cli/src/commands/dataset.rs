//! `boskage dataset`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use boskage_datasets::dataset::{Error, read_config};
use boskage_datasets::segmentation::{self, Report, build_dataset};
use boskage_report::figures::printable;
use serde::Serialize;

use crate::output;

/// Check a segmentation data set of images and masks
#[derive(clap::Subcommand)]
#[command(after_help = "Examples:\n  boskage dataset check config.json")]
pub enum Action {
    Check(Check),
}

/// Open every image and mask of a data set, and count the pixels of each class
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  boskage dataset check config.json
  boskage dataset check experiment.json --at data.train --json

A config:
  {"type": "CustomDataset", "data_root": "data/roads", "img_dir": "images", "ann_dir": "masks"}"#)]
pub struct Check {
    /// A JSON file with mmsegmentation's data set keys; its paths are relative to the working folder
    config: PathBuf,
    /// The path of keys to the data set inside a larger config, such as data.train
    #[arg(long, value_name = "KEYS")]
    at: Option<String>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Summary<'a> {
    samples: usize,
    class_pixels: &'a BTreeMap<u16, u64>,
    ignored_pixels: u64,
    classes: Option<&'a [String]>,
}

impl Check {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let file = self.config.display();
        let mut config = &read_config(&self.config)?;
        for key in self.at.iter().flat_map(|keys| keys.split('.')) {
            config = config.get(key).with_context(|| format!("{file}: --at finds no `{key}`"))?;
        }
        if self.at.is_none() && config.get("type").is_none() && config.get("data").is_some() {
            bail!("{file} is a whole experiment; pick a data set with, say, --at data.train");
        }
        let dataset = build_dataset(config).inspect_err(|error| self.hint_at_folder(error));
        let dataset = dataset.with_context(|| file.to_string())?;
        let Report { samples, class_pixels, ignored_pixels, problems, .. } =
            segmentation::check(&*dataset);
        if !problems.is_empty() {
            problems.iter().for_each(output::print_line);
            bail!("{file}: {} of its samples cannot be used", problems.len());
        }
        let classes = dataset.classes().map(|classes| classes.names.as_slice());
        let summary = Summary { samples, class_pixels: &class_pixels, ignored_pixels, classes };
        if self.json { output::json(out, &summary) } else { summary.print(out) }
    }

    fn hint_at_folder(&self, error: &Error) {
        if let (Error::Io { path, .. }, Some(folder)) = (error, self.config.parent())
            && !path.exists()
            && folder.join(path).exists()
        {
            let folder = folder.display();
            output::note(format!("paths are relative to the working folder; run this in {folder}"));
        }
    }
}

impl Summary<'_> {
    fn print(&self, out: &mut dyn Write) -> Result<()> {
        writeln!(out, "samples: {}, all readable", self.samples)?;
        let total = self.class_pixels.values().sum::<u64>() + self.ignored_pixels;
        if total == 0 {
            return Ok(writeln!(out, "no masks: the config has no `ann_dir`")?);
        }
        // A named class that never occurs is worth seeing.
        let names = self.classes.unwrap_or_default();
        let mut pixels: BTreeMap<u16, u64> =
            (0..=u16::MAX).take(names.len()).map(|l| (l, 0)).collect();
        pixels.extend(self.class_pixels);
        let rows = pixels.into_iter().map(|(label, pixels)| {
            (label.to_string(), pixels, names.get(usize::from(label)).map_or("", String::as_str))
        });
        let name_heading = if names.is_empty() { "" } else { "  class" };
        writeln!(out, "\n{:>7} {:>14} {:>8}{name_heading}", "label", "pixels", "share")?;
        for (label, pixels, name) in rows.chain([("ignored".to_owned(), self.ignored_pixels, "")]) {
            let share = 100.0 * pixels as f64 / total as f64;
            let line = format!("{label:>7} {pixels:>14} {share:>7.2}%  {}", printable(name));
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
