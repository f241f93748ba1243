//! `--device`.

use crate::sandbox::Sandbox;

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
        let output = command.output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && stderr.contains(reason), "{stderr}");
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
    let printed = sandbox.ok(&format!("{train} -o gpu.bsk --device gpu:1000"));
    assert!(printed.stderr.contains("there is no GPU 1000"), "{}", printed.stderr);
    let bytes = |name| std::fs::read(sandbox.path(name)).unwrap();
    assert_eq!(bytes("gpu.bsk"), bytes("cpu.bsk"));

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
        (std::fs::read(sandbox.path("m.bsk")).unwrap(), scores)
    });
    assert!(cpu == gpu);
}

#[cfg(feature = "gpu")]
#[test]
#[ignore = "needs lavapipe, selected by VK_DRIVER_FILES"]
fn a_software_driver_must_be_selected() {
    let (sandbox, driver) =
        (Sandbox::with_penguins(), std::env::var_os("VK_DRIVER_FILES").unwrap());
    let run = |variable| {
        let mut command = sandbox.command(&format!("{TRAIN} --rounds 1 -o gpu.bsk --device gpu"));
        command
            .env("CUDA_VISIBLE_DEVICES", "")
            .env_remove("VK_DRIVER_FILES")
            .env(variable, &driver);
        let output = command.output().unwrap();
        assert!(String::from_utf8(output.stderr).unwrap().contains("is software"));
        output.status.success()
    };
    // The older variable lets the loader find the driver without selecting it for us.
    assert!(!run("VK_ICD_FILENAMES"));
    assert!(run("VK_DRIVER_FILES"));
}
