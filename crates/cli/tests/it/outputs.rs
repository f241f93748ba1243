//! An output harms no other file and is what its name says, and a signal or a changing input ends
//! in a result or a clear error.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use boskage_gbdt_core::Model;
use boskage_gbdt_core::model::Format;
use boskage_tensor_core::random::Key;
use ndarray::Array2;

use crate::sandbox::{Sandbox, signal};

/// With `x.npy`, `y.npy` and their model `m.bsk`.
fn with_model(rows: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let draw = |(row, column)| Key::new(row as u64).unit(column as u64) as f32;
    let x = Array2::from_shape_fn((rows, 4), draw);
    sandbox.write_array("y.npy", &x.column(0) * &x.column(1));
    sandbox.write_array("x.npy", x);
    sandbox.ok("train x.npy --labels y.npy --rounds 3 -o m.bsk");
    sandbox
}

#[test]
fn standard_output_is_appended_to_and_carries_nothing_but_the_file() {
    let sandbox = with_model(30);
    sandbox.write("log", "earlier\n");
    let log = File::options().append(true).open(sandbox.path("log")).unwrap();
    let status = sandbox.command("predict m.bsk x.npy -o /dev/stdout").stdout(log).status();
    assert!(status.unwrap().success());
    assert_eq!(
        sandbox.read("log"),
        format!("earlier\n{}", sandbox.ok("predict m.bsk x.npy").stdout)
    );

    let piped = sandbox.command("train x.npy --labels y.npy --rounds 3 -o /dev/stdout").output();
    assert_eq!(piped.unwrap().stdout, sandbox.bytes("m.bsk"));
}

#[test]
fn a_fifo_gets_a_whole_array() {
    let sandbox = with_model(30);
    let fifo = sandbox.path("fifo.npy");
    assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let reader = std::thread::spawn(move || fs::read(fifo).unwrap());
    sandbox.ok("predict m.bsk x.npy -o fifo.npy");
    sandbox.ok("predict m.bsk x.npy -o file.npy");
    assert_eq!(reader.join().unwrap(), sandbox.bytes("file.npy"));
}

#[test]
fn no_input_is_written_over_under_any_name() {
    let sandbox = with_model(30);
    fs::hard_link(sandbox.path("x.npy"), sandbox.path("same.npy")).unwrap();
    for arguments in [
        "predict m.bsk x.npy -o same.npy",
        "predict m.bsk x.npy --offset y.npy -o y.npy",
        "cv x.npy --labels y.npy -o ./y.npy",
        "train x.npy --labels y.npy --checkpoint y.npy -o n.bsk",
    ] {
        sandbox.refuses(arguments, &["is also an input"]);
    }
    let table = "1,2,3,4\n5,6,7,8\n";
    sandbox.write("t.csv", table);
    let open = || File::options().read(true).append(true).open(sandbox.path("t.csv")).unwrap();
    let from_stdin = sandbox.command("predict m.bsk - -o t.csv").stdin(open()).output();
    let to_stdout = sandbox.command("predict m.bsk t.csv").stdout(open()).output();
    assert_eq!([from_stdin, to_stdout].map(|run| run.unwrap().status.code()), [Some(1); 2]);
    assert_eq!(sandbox.read("t.csv"), table);
}

#[test]
fn a_replaced_file_keeps_its_owner_group_and_mode() {
    let sandbox = with_model(30);
    let path = sandbox.path("out.csv");
    sandbox.write("out.csv", "old");
    // Only root may do this, and the file is otherwise the user's own.
    let _ = chown(&path, Some(4321), Some(4322));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    let access = || fs::metadata(&path).map(|of| (of.uid(), of.gid(), of.mode())).unwrap();
    let before = access();
    sandbox.ok("predict m.bsk x.npy -o out.csv");
    assert_eq!((access(), sandbox.read("out.csv").lines().count()), (before, 31));
}

#[cfg(target_os = "linux")]
#[test]
#[allow(unsafe_code)]
fn a_replaced_file_keeps_its_access_control_list() {
    use std::os::fd::AsRawFd;

    const NAME: &std::ffi::CStr = c"system.posix_acl_access";
    // A version, then a tag, permissions and an id for the owner, user 1234, group, mask and others.
    let words = [2, 0x6_0001, !0, 0x4_0002, 1234, 0x0004, !0, 0x4_0010, !0, 0x0020, !0];
    let list = Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes));
    let sandbox = with_model(30);
    let old = File::create(sandbox.path("out.csv")).unwrap();
    // SAFETY: the name ends in a zero, and the call reads `list.len()` bytes.
    if unsafe {
        libc::fsetxattr(old.as_raw_fd(), NAME.as_ptr(), list.as_ptr().cast(), list.len(), 0)
    } != 0
    {
        return eprintln!("this file system has no access control lists");
    }
    sandbox.ok("predict m.bsk x.npy -o out.csv");
    let new = File::open(sandbox.path("out.csv")).unwrap();
    let mut kept = vec![0_u8; list.len()];
    // SAFETY: the name ends in a zero, and the call writes at most `kept.len()` bytes.
    unsafe {
        libc::fgetxattr(new.as_raw_fd(), NAME.as_ptr(), kept.as_mut_ptr().cast(), kept.len())
    };
    assert_eq!(kept, list);
}

#[test]
fn a_file_holds_what_its_name_says() {
    let sandbox = with_model(30);
    for name in ["m.json", "m.ubj"] {
        sandbox.ok(&format!("train x.npy --labels y.npy --rounds 3 -o {name}"));
        assert_eq!(sandbox.bytes(name)[0], b'{');
        assert_eq!(Model::load(sandbox.path(name)).unwrap().rounds(), 3);
    }
    sandbox.ok("train x.npy --labels y.npy --rounds 3 -o m.onnx");
    sandbox.ok("train x.npy --labels y.npy --rounds 3 --for onnx -o three.bsk");
    sandbox.ok("convert three.bsk --to onnx -o graph");
    let graph = Model::load(sandbox.path("three.bsk")).unwrap().export(Format::Onnx).unwrap();
    assert!(["m.onnx", "graph"].iter().all(|name| sandbox.bytes(name) == graph));
    sandbox.refuses("predict m.onnx x.npy", &["ONNX, which is only written"]);
    sandbox.refuses("train x.npy --labels y.npy -o m.pmml", &[".pmml", ".bsk"]);
    sandbox.refuses("convert m.bsk -o m.pmml", &[".pmml"]);
    sandbox.refuses("convert m.bsk --to xgboost -o n.onnx", &["another format"]);
    sandbox.refuses("convert m.bsk --to boskage -o n.json", &["another format"]);
    sandbox.refuses("convert m.bsk --to xgboost -o n.bsk", &["another format"]);
    sandbox.refuses("train x.npy --labels y.npy --set max_crosses=2 -o n.json", &["max_crosses"]);
}

#[test]
fn training_for_xgboost_crosses_no_columns() {
    let sandbox = Sandbox::with_pairs();
    sandbox.ok(&format!("train {} -o ours.bsk", Sandbox::CROSSING));
    sandbox.assert_crossed("ours.bsk");
    sandbox.ok(&format!("train {} --for xgboost -o m.bsk", Sandbox::CROSSING));
    sandbox.ok("convert m.bsk -o m.json");
}

#[test]
fn a_hang_up_or_a_size_limit_leaves_no_part_of_a_file() {
    let sandbox = with_model(200_000);
    let files = sandbox.files();
    let slow = "explain m.bsk x.npy --interactions --threads 1 -o out.csv";
    let mut child = sandbox.command(slow).stderr(Stdio::null()).spawn().unwrap();
    let is_writing = |name: &String| {
        !files.contains(name) && sandbox.path(name).metadata().is_ok_and(|found| found.len() > 0)
    };
    while !sandbox.files().iter().any(is_writing) {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    signal(&child, "HUP");
    match child.wait().unwrap() {
        // The tests themselves are running under `nohup`.
        status if status.success() => fs::remove_file(sandbox.path("out.csv")).unwrap(),
        status => assert_eq!(status.signal(), Some(1)),
    }
    assert_eq!(sandbox.files(), files);

    let capped = sandbox.after("ulimit -f 100", "predict m.bsk x.npy -o out.csv").output();
    assert_eq!((capped.unwrap().status.code(), sandbox.files()), (Some(1), files));
}

#[test]
fn training_outlives_an_ignored_signal_and_its_input_being_saved_again() {
    let sandbox = with_model(20_000);
    let train =
        "train x.npy --labels y.npy --valid 0.2 --rounds 60 --set verbosity=2 --report r.html";
    sandbox.ok(&format!("{train} -o calm.bsk"));
    let mut command = sandbox.after("trap '' INT", &format!("{train} -o m.bsk"));
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap());
    said.read_line(&mut String::new()).unwrap();
    sandbox.write("x.npy", "cut short in place");
    signal(&child, "INT");
    said.read_to_end(&mut Vec::new()).unwrap();
    assert!(child.wait().unwrap().success());
    assert!(sandbox.bytes("calm.bsk") == sandbox.bytes("m.bsk"));
}
