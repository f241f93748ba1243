//! Writes a torch state dict, converts it to half-precision safetensors and maps one tensor.
//!
//! `cargo run -p boskage-tensor-io --features torch,safetensors --example torch_to_safetensors`

use boskage_tensor_io::{Conversion, DType, Format, TensorFile, f16, torch};
use ndarray::{Ix2, array};

fn main() -> boskage_tensor_io::Result<()> {
    let folder = tempfile::tempdir()?;
    let [original, converted] = ["model.pt", "model.safetensors"].map(|n| folder.path().join(n));
    let (weight, bias) = (array![[0.1_f32, -2.0], [3.5, 4.0]], array![1.0_f32, 0.0]);
    torch::write_dict(&original, [("weight", weight.into_dyn()), ("bias", bias.into_dyn())])?;

    let checkpoint = TensorFile::open(&original)?;
    Conversion::new(&checkpoint).dtype(DType::F16).write(&converted, Format::Safetensors)?;

    let file = TensorFile::open(&converted)?;
    for entry in file.entries() {
        let layout = entry.layout()?;
        println!("{} {} {}", entry.name(), layout.dtype(), layout.shape());
    }
    println!("{}", file.map("weight")?.view::<f16, Ix2>()?);
    Ok(())
}
