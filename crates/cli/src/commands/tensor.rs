//! `boskage tensor`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use boskage_pipeline::outputs;
use boskage_report::figures::{self, printable};
use boskage_tensor_io::{
    Compression, Conversion, DType, ErrorKind, Format, Layout, TensorFile, Value,
};
use serde_json::json;

use crate::output;

/// List or convert npy, npz, torch and safetensors files
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  boskage tensor info weights.pt
  boskage tensor convert weights.pt w.npy --name encoder.weight
  boskage tensor convert weights.pt weights.safetensors")]
pub enum Action {
    Info(Info),
    Convert(Convert),
}

/// List each tensor's name, type and shape, without reading its data
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  boskage tensor info weights.pt
  boskage tensor info arrays.npz --json")]
pub struct Info {
    /// An npy, npz, torch or safetensors file, or an index of shards
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Info {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let file = TensorFile::open(&self.file)?;
        let mut tensors = Vec::new();
        let mut refusals = Vec::new();
        for entry in file.entries() {
            match entry.layout() {
                Ok(layout) => tensors.push((entry.name(), layout)),
                Err(refusal) => refusals.push(refusal),
            }
        }
        if refusals.is_empty() || !tensors.is_empty() {
            let print = if self.json { print_json } else { print_table };
            print(out, &file, &tensors)?;
        }
        match &refusals[..] {
            [] => Ok(()),
            [only] => bail!("{}: {only}", self.file.display()),
            [first, more @ ..] => {
                bail!("{}: {first} ({} more cannot be read)", self.file.display(), more.len())
            }
        }
    }
}

fn order(layout: &Layout) -> &'static str {
    match (layout.is_c_order(), layout.is_fortran_order()) {
        (true, _) => "C",
        (_, true) => "Fortran",
        _ => "strided",
    }
}

fn print_json(out: &mut dyn Write, file: &TensorFile, tensors: &[(&str, &Layout)]) -> Result<()> {
    let tensors = tensors.iter().map(|(name, layout)| {
        json!({
            "name": name,
            "dtype": layout.dtype().name(),
            "shape": layout.shape()[..],
            "strides": layout.strides(),
            "order": order(layout),
            "bytes": layout.size(),
        })
    });
    let values = file.values().iter().map(|(name, value)| {
        // What JSON has no number for, such as NaN, stays text.
        let number = match *value {
            Value::Int(value) => serde_json::Number::from_i128(value),
            Value::Float(value) => serde_json::Number::from_f64(value),
            _ => None,
        };
        let value = match value {
            Value::None => json!(null),
            Value::Bool(value) => json!(value),
            _ => number.map_or_else(|| json!(value.to_string()), Into::into),
        };
        (name.clone(), value)
    });
    let report = json!({
        "format": file.format().name(),
        "tensors": tensors.collect::<Vec<_>>(),
        "values": values.collect::<serde_json::Map<_, _>>(),
    });
    output::json(out, &report)
}

fn print_table(out: &mut dyn Write, file: &TensorFile, tensors: &[(&str, &Layout)]) -> Result<()> {
    const WIDEST: usize = 100;
    const VALUES_SHOWN: usize = 20;

    write!(out, "{} file, {}", file.format(), figures::count(tensors.len(), "tensor"))?;
    if let Some(format) = file.sparse_format() {
        let shape = file.read("shape")?.cast(DType::U64)?.to_vec::<u64>()?;
        let sides: Vec<String> = shape.iter().take(8).map(u64::to_string).collect();
        write!(out, ": a SciPy {format} matrix of shape ({})", sides.join(", "))?;
    }
    writeln!(out)?;
    let mut rows = vec![["name", "type", "shape", "order", "bytes"].map(String::from)];
    rows.extend(tensors.iter().map(|(name, layout)| {
        let name = if name.is_empty() { "-" } else { name }.to_owned();
        let dtype = layout.dtype().to_string();
        let shape = layout.shape().to_string();
        [name, dtype, shape, order(layout).to_owned(), layout.size().to_string()]
    }));
    write!(out, "{}", figures::table(&rows, |column| column == 4))?;
    if file.sparse_format().is_none() {
        for (name, value) in file.values().iter().take(VALUES_SHOWN) {
            writeln!(out, "{} = {:.WIDEST$}", printable(name), printable(&value.to_string()))?;
        }
        if let Some(more @ 1..) = file.values().len().checked_sub(VALUES_SHOWN) {
            writeln!(out, "and {more} more values, which --json lists")?;
        }
    }
    Ok(())
}

/// Write a file's tensors in another format, always in C order
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  boskage tensor convert weights.pt weights.safetensors
  boskage tensor convert weights.pt w.npy --name encoder.weight --dtype float32
  boskage tensor convert ages.npy ages.npy --feature")]
pub struct Convert {
    /// An npy, npz, torch or safetensors file, or an index of shards
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The file to write, which may be IN: .npy, .npz, .safetensors, or for torch .pt, .pth,
    /// .ckpt or .bin
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// Convert only this tensor, named as `tensor info` shows it
    #[arg(long)]
    name: Option<String>,
    /// Convert only the tensors whose names start with this, such as encoder.
    #[arg(long, value_name = "TEXT", conflicts_with = "name")]
    prefix: Option<String>,
    /// Remove the --prefix from the names
    #[arg(long, requires = "prefix")]
    strip: bool,
    /// Turn each vector into a matrix of one column
    #[arg(long)]
    feature: bool,
    /// Cast to this type, such as float32. Floats are rounded, and any other change of value is an
    /// error. A cast to 16-bit or 8-bit floats leaves integer tensors as they are
    #[arg(long, value_name = "TYPE")]
    dtype: Option<DType>,
    /// Compress an npz archive
    #[arg(long)]
    compress: bool,
    /// Let compressed or broadcast tensors expand to this many GiB [default: 1, plus 100 times
    /// the size of IN]
    #[arg(long, value_name = "GIB")]
    expansion_limit: Option<usize>,
}

impl Convert {
    pub fn run(self) -> Result<()> {
        let target = self.output.display();
        let Some(format) = Format::from_path(&self.output) else {
            bail!("cannot tell the format of {target}; end it in .npy, .npz, .pt or .safetensors");
        };
        if self.compress && format != Format::Npz {
            bail!("only npz files are compressed; drop --compress, or end {target} in .npz");
        }
        let mut file = TensorFile::open(&self.input)?;
        outputs::check(&self.output, file.shards())?;
        if let Some(prefix) = &self.prefix {
            outputs::check(&self.output, [&self.input])?;
            file = if self.strip { file.strip_prefix(prefix) } else { file.keep_prefix(prefix) }?;
        }
        if let Some(gibibytes) = self.expansion_limit {
            file = file.with_expansion_limit(gibibytes.saturating_mul(1 << 30));
        }
        let conversion = Conversion::new(&file)
            .pick(self.name.as_deref())
            .vectors_as_columns(self.feature)
            .dtype(self.dtype)
            .compression(if self.compress { Compression::Deflated } else { Compression::Stored });
        let left_out = if self.name.is_some() { &[] } else { conversion.left_out(format) };
        let loses = !left_out.is_empty() || self.name.is_none() && file.is_nested();
        if loses && outputs::is_same_file(&self.input, &self.output) {
            bail!(
                "{target} holds more than a flat list of tensors, and converting it in place \
                 would lose the rest; write to another file"
            );
        }

        let written = conversion.write(&self.output, format);
        written.map_err(|error| anyhow!("{error}{}", flag_for(error.kind())))?;
        if let [(first, _), rest @ ..] = left_out {
            let more =
                if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            output::note(format_args!("left out what is not a tensor: {first:?}{more}"));
        }
        Ok(())
    }
}

/// The flag that fixes an error, to end its message with.
fn flag_for(error: &ErrorKind) -> &'static str {
    match error {
        ErrorKind::NeedsName { .. } => "; pick one with --name",
        ErrorKind::NumpyLacksBf16 | ErrorKind::NumpyLacksFloat8 => " (--dtype float32)",
        ErrorKind::Expansion { .. } => "; if you trust the file, raise --expansion-limit",
        _ => "",
    }
}
