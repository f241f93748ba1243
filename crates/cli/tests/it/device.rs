//! `--device`.

use crate::sandbox::{Printed, Sandbox};

const TRAIN: &str = "train penguins.csv --label species";

#[test]
fn without_a_gpu_nothing_runs_on_the_cpu_instead() {
    let sandbox = Sandbox::with_penguins();
    sandbox.ok(&format!("{TRAIN} --rounds 1 -o cpu.bsk"));
    let files = sandbox.files();
    let reason = if cfg!(feature = "gpu") { "no usable GPU" } else { "--features gpu" };
    for arguments in [
        &format!("{TRAIN} -o gpu.bsk --device gpu"),
        &format!("{TRAIN} -o gpu.bsk --set tree_method=gpu_hist"),
        "cv penguins.csv --label species --set device=cuda:1",
        "predict cpu.bsk penguins.csv -o scores.csv --device gpu",
    ] {
        let mut command = sandbox.command(arguments);
        command.env("CUDA_VISIBLE_DEVICES", "").env("VK_DRIVER_FILES", sandbox.path("none.json"));
        let Printed { stderr, .. } = Printed::by(&mut command, 1);
        assert!(stderr.contains(reason), "{stderr}");
        assert_eq!(sandbox.files(), files);
    }
}

#[cfg(feature = "gpu")]
#[test]
#[ignore = "needs a GPU or lavapipe"]
fn the_gpu_writes_the_same_files_as_the_cpu() {
    let sandbox = Sandbox::with_penguins();
    let train = format!("{TRAIN} --rounds 5");
    sandbox.ok(&format!("{train} -o cpu.bsk"));
    sandbox.notes(&format!("{train} -o gpu.bsk --device gpu:1000"), "there is no GPU 1000");
    assert_eq!(sandbox.bytes("gpu.bsk"), sandbox.bytes("cpu.bsk"));

    let predict = |device| sandbox.ok(&format!("predict cpu.bsk penguins.csv --device {device}"));
    assert_eq!(predict("gpu").stdout, predict("cpu").stdout);
    let strict = format!("{train} -o no.bsk --device gpu:1000 --set fail_on_invalid_gpu_id=true");
    sandbox.refuses(&strict, &["there is no GPU 1000"]);
}

#[cfg(feature = "gpu")]
#[test]
#[ignore = "needs a GPU or lavapipe"]
fn the_gpu_chooses_and_scores_the_crosses_of_the_cpu() {
    let sandbox = Sandbox::with_pairs();
    let [cpu, gpu] = ["cpu", "gpu"].map(|device| {
        sandbox.ok(&format!("train {} --device {device} -o m.bsk", Sandbox::CROSSING));
        sandbox.assert_crossed("m.bsk");
        let scores = sandbox.ok(&format!("predict m.bsk pairs.csv --device {device}")).stdout;
        (sandbox.bytes("m.bsk"), scores)
    });
    assert!(cpu == gpu);
}

#[cfg(feature = "gpu")]
#[test]
#[ignore = "needs lavapipe, selected by VK_DRIVER_FILES"]
fn a_software_driver_must_be_selected() {
    let sandbox = Sandbox::with_penguins();
    let driver = std::env::var_os("VK_DRIVER_FILES").unwrap();
    // The older variable lets the loader find the driver without selecting it for us.
    for (variable, code) in [("VK_ICD_FILENAMES", 1), ("VK_DRIVER_FILES", 0)] {
        let mut command = sandbox.command(&format!("{TRAIN} --rounds 1 -o gpu.bsk --device gpu"));
        command.env("CUDA_VISIBLE_DEVICES", "").env_remove("VK_DRIVER_FILES");
        assert!(Printed::by(command.env(variable, &driver), code).stderr.contains("is software"));
    }
}
